below = [profile, transport]
layers += static_library('host',
  'local_ranks.c',
  'notify.c',
  'profile_process.c',
  'progress.c',
  'stuck_handler.c',
  dependencies: below)
host = declare_dependency(link_with: layers[-1], dependencies: below)
