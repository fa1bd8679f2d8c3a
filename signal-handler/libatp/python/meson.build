libatp_python = files('stable_abi.c', 'exception_copy.c', 'script_exit.c')
