# libunwind is loaded at run time; self_unwind.c says why.
unwind_headers = dependency('libunwind').partial_dependency(compile_args: true, includes: true)

# Bound at load time, since the lazy resolver is no place to be after a crash. Never unloaded,
# since the kernel holds its handlers.
libatp = shared_library('atp',
  'agent_link.c',
  'dispatch.c',
  'dispositions.c',
  'exits.c',
  'failure.c',
  'mpi_phases.c',
  'mpi_symbols.c',
  'rank.c',
  'self_unwind.c',
  'thread_stacks.c',
  dependencies: [common, dl, threads, unwind_headers],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
  soversion: 0,
  install: true)

executable('atp-run', 'atp_run.c', 'inject.c', dependencies: common, install: true)

install_data('start-rank.sh', install_dir: private_dir)
install_symlink(library_name, pointing_to: '..' / library_name, install_dir: private_dir)

pkg_config = configuration_data({'version': meson.project_version()})
configure_file(input: 'atp.pc.in', output: 'atp.pc', configuration: pkg_config,
  install_dir: get_option('libdir') / 'pkgconfig')
