below = [analysis, inspect, protocol]
layers += static_library('core',
  'core_notes.c',
  'core_request.c',
  'core_select.c',
  'core_threads.c',
  'core_write.c',
  dependencies: below)
core = declare_dependency(link_with: layers[-1], dependencies: below)
