libatp_loader = files('imports.c', 'load_watch.c', 'loaded_elf.c', 'patch.c')
