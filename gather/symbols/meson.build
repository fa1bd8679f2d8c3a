below = [model, processor, libdw, libelf, libiberty, threads]
layers += static_library('symbols',
  'demangle.c',
  'elf_module.c',
  'error_function.c',
  'function_table.c',
  'mapped_elf.c',
  'pc_cache.c',
  'symbolize.c',
  'symtab.c',
  dependencies: below)
symbols = declare_dependency(link_with: layers[-1], dependencies: below)
