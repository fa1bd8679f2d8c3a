below = [model]
layers += static_library('python',
  'code.c',
  'dict.c',
  'exception.c',
  'layout.c',
  'line_table.c',
  'locals.c',
  'objects.c',
  'reader.c',
  'repr.c',
  'source.c',
  'stack.c',
  'threads.c',
  dependencies: below)
python = declare_dependency(link_with: layers[-1], dependencies: below)
