below = [dot, json, render]
layers += static_library('storage',
  'report_dir.c',
  'report_load.c',
  dependencies: below)
storage = declare_dependency(link_with: layers[-1], dependencies: below)
