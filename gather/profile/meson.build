below = [snapshot]
layers += static_library('profile',
  'profiler.c',
  'rank_profile.c',
  'sample_schedule.c',
  dependencies: below)
profile = declare_dependency(link_with: layers[-1], dependencies: below)
