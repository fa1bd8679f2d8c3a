run = declare_dependency(dependencies: common, link_with: static_library('run', 'fork_agent.c',
  'apptainer_options.c', 'hydra_key.c',
  'load_check.c', 'mca_parameter.c', 'path_option.c', 'preload_check.c', 'preload_env.c',
  'program_file.c', 'rank_command.c', 'stderr_append.c', dependencies: common))
executable('atp-run', 'main.c', dependencies: run, install: true)
executable('atp-apptainer', 'apptainer.c', dependencies: run, install: true,
  install_dir: private_dir)
install_data('apptainer.sh', 'start-rank.sh', install_dir: private_dir)
