below = [counters, snapshot]
layers += static_library('profile',
  'call_totals.c',
  'cpu_use.c',
  'profiler.c',
  'rank_profile.c',
  'sample_schedule.c',
  'threads.c',
  'time_split.c',
  dependencies: below)
profile = declare_dependency(link_with: layers[-1], dependencies: below)
