executable('atp-run', 'fork_agent.c', 'main.c', 'mca_parameter.c', 'path_option.c',
  'preload_check.c', 'preload_env.c', 'rank_command.c',
  dependencies: common, install: true)
install_data('start-rank.sh', install_dir: private_dir)
