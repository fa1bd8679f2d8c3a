below = [viewer_model, otf2]
layers += static_library('viewer_trace',
  'definitions.c',
  'lane.c',
  'trace_load.c',
  'trace_wording.c',
  otf2.found() ? ['archive_definitions.c', 'archive_events.c', 'archive_reader.c']
               : ['archive_absent.c'],
  dependencies: below)
viewer_trace = declare_dependency(link_with: layers[-1], dependencies: below)
