# The part of a recorder that needs no MPI header.
recorder_core = static_library('recorder_core',
  'collectives.c', 'comm_table.c', 'state.c', 'thread_record.c', 'timing.c',
  include_directories: root,
  gnu_symbol_visibility: 'hidden',
  pic: true)

subdir('mpi')
