below = [model]
layers += static_library('dot',
  'dot_parse.c',
  'dot_read.c',
  'dot_write.c',
  dependencies: below)
dot = declare_dependency(link_with: layers[-1], dependencies: below)
