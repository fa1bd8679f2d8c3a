libatp_mpi = files('lifecycle.c', 'lookup.c', 'trampolines.c')
