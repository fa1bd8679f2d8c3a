below = [inspect, protocol, dl, pmix_headers]
layers += static_library('launcher',
  'child.c',
  'find_ranks.c',
  'proc_tables.c',
  'remote_shell.c',
  'slurm.c',
  'tcp_peers.c',
  'time_limit.c',
  dependencies: below)
launcher = declare_dependency(link_with: layers[-1], dependencies: below)
