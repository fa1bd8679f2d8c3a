below = [snapshot, storage]
layers += static_library('postmortem',
  'core_binary.c',
  'core_file.c',
  'core_rank.c',
  'core_report.c',
  'core_roster.c',
  'core_source.c',
  'core_start.c',
  dependencies: below)
postmortem = declare_dependency(link_with: layers[-1], dependencies: below)
