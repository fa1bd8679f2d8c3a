executable('atp-gdb-host', 'gdb_launch.c', 'main.c', 'python_stack.c', 'relay.c',
  dependencies: [gdb, launcher, postmortem], install: true, install_dir: private_dir)
install_data('atp.gdb', install_dir: private_dir)
