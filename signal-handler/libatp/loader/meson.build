libatp_loader = files('got_patch.c', 'loaded_elf.c')
