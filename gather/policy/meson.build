below = [protocol]
layers += static_library('policy',
  'deadlock_watch.c',
  'job_state.c',
  'policy.c',
  'route.c',
  'wake.c',
  'watchdog.c',
  dependencies: below)
policy = declare_dependency(link_with: layers[-1], dependencies: below)
