below = [rankset]
layers += static_library('model',
  'comm_records.c',
  'frame.c',
  'intern.c',
  'profile.c',
  'report.c',
  'report_merge.c',
  'report_trim.c',
  'tree.c',
  'tree_view.c',
  dependencies: below)
model = declare_dependency(link_with: layers[-1], dependencies: below)
