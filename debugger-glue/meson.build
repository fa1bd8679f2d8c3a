subdir('gdb')
subdir('client')
subdir('host')
