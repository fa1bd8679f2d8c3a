below = [model]
layers += static_library('gdb',
  'backtrace_parse.c', 'frame_match.c', 'mi.c',
  dependencies: below)
gdb = declare_dependency(link_with: layers[-1], dependencies: below)
