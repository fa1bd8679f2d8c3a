libatp_worker = files('python_exit.c', 'worker.c')
