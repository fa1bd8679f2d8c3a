# gdb/ reads what gdb prints. The two programs on top of it run on different hosts.
subdir('gdb')
subdir('client')
subdir('host')
