below = [launcher, policy, profile, transport]
layers += static_library('host',
  'bell.c',
  'cgroup.c',
  'common_clock.c',
  'job_stderr.c',
  'lifeline.c',
  'local_ranks.c',
  'long_waits.c',
  'memory_monitor.c',
  'notify.c',
  'profile_process.c',
  'progress.c',
  'self_deadlock.c',
  'stuck_handler.c',
  'summons.c',
  'time_limit.c',
  dependencies: below)
host = declare_dependency(link_with: layers[-1], dependencies: below)
