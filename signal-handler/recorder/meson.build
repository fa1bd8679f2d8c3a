# The part of a recorder that needs no MPI header.
recorder_core = files('call_clock.c', 'collectives.c', 'comm_table.c', 'state.c', 'thread_record.c',
  'timing.c', 'request_table.c', 'waiting.c')

# A rank cannot load a sanitized library, and these take most of a build's time.
if get_option('b_sanitize') == 'none'
  subdir('mpi')
endif
