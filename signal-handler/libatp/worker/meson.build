libatp_worker = files('worker.c')
