below = [analysis, values, waits]
layers += static_library('snapshot',
  'activity.c',
  'failure_site.c',
  'fault_describe.c',
  'last_words.c',
  'peer_wait.c',
  'python_rank.c',
  'recorder/channels.c',
  'recorder/comms.c',
  'recorder/habits.c',
  'recorder/misuses.c',
  'recorder/operations.c',
  'recorder/reader.c',
  'recorder_mpi.c',
  'snapshot.c',
  'snapshot_values.c',
  dependencies: below)
snapshot = declare_dependency(link_with: layers[-1], dependencies: below)
