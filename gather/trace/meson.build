below = [inspect]
layers += static_library('trace',
  'event_file.c',
  'packing.c',
  'rank_buffer.c',
  dependencies: below)
trace = declare_dependency(link_with: layers[-1], dependencies: below)
