libatp_words = files('loader_errors.c', 'output_watch.c')
