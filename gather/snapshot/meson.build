below = [inspect]
layers += static_library('snapshot',
  'activity.c',
  'fault_describe.c',
  'last_words.c',
  'python_rank.c',
  'recorder_mpi.c',
  'snapshot.c',
  dependencies: below)
snapshot = declare_dependency(link_with: layers[-1], dependencies: below)
