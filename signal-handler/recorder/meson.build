recorder_common = files('thread_record.c', 'timing.c')
subdir('mpi')
