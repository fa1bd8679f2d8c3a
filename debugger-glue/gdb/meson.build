below = [core, launcher, storage]
layers += static_library('gdb',
  'backtrace_parse.c',
  'child.c',
  'frame_match.c',
  'job.c',
  'mi.c',
  'mi_session.c',
  'relay.c',
  'target_probe.c',
  'targets.c',
  dependencies: below)
gdb = declare_dependency(link_with: layers[-1], dependencies: below)
