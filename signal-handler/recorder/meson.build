# The part of a recorder that needs no MPI header.
recorder_core = files('call_clock.c', 'collectives.c', 'comm_table.c', 'state.c', 'thread_record.c',
  'timing.c', 'request_table.c', 'waiting.c')

subdir('mpi')
