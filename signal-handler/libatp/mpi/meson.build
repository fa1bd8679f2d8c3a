libatp_mpi = files(
  'fatal_errors.c', 'interpose.c', 'lifecycle.c', 'modules.c', 'recording.c', 'trampolines.c', 'world.c')
