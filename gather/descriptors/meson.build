below = [common]
layers += static_library('descriptors',
  'descriptors.c',
  'mounts.c',
  'sockets.c',
  dependencies: below)
descriptors = declare_dependency(link_with: layers[-1], dependencies: below)
