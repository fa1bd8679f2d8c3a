below = [inspect, descriptors]
layers += static_library('waits',
  'chain.c',
  'child_waits.c',
  'closure.c',
  'file_locks.c',
  'gil_waits.c',
  'io_waits.c',
  'library_call.c',
  'observe.c',
  'openmp_locks.c',
  'scene.c',
  'spawned.c',
  'task.c',
  'thread_waits.c',
  'waits.c',
  dependencies: below)
waits = declare_dependency(link_with: layers[-1], dependencies: below)
