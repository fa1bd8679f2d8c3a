executable('atp-run', 'main.c', 'preload_check.c', 'preload_env.c',
  dependencies: common, install: true)
install_data('start-rank.sh', install_dir: private_dir)
