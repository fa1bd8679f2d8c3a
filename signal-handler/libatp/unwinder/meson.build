if arch == 'aarch64'
  unwinder = declare_dependency(sources: files('by_libgcc.c'), link_args: '-static-libgcc')
else
  # libunwind is loaded at run time; by_libunwind.c says why.
  unwinder = declare_dependency(sources: files('by_libunwind.c'),
    dependencies: libunwind.partial_dependency(compile_args: true, includes: true))
endif
