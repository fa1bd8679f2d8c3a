below = [descriptors, inspect, protocol, dl]
layers += static_library('launcher',
  'find_ranks.c',
  'grid_engine.c',
  'launcher_end.c',
  'mpir.c',
  'pmix_tool.c',
  'rank_locations.c',
  'remote_shell.c',
  'scheduler.c',
  'slurm.c',
  'tcp_peers.c',
  dependencies: below)
launcher = declare_dependency(link_with: layers[-1], dependencies: below)
