below = [common]
layers += static_library('rankset',
  'bitmap.c',
  'rankset.c',
  'text.c',
  dependencies: below)
rankset = declare_dependency(link_with: layers[-1], dependencies: below)
