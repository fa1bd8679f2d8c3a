below = [analysis]
layers += static_library('render',
  'folded.c',
  'html.c',
  'html_escape.c',
  'html_profile.c',
  'print_view.c',
  'profile_diff.c', 'profile_summary.c',
  'run_summary.c',
  'summary.c',
  'text_tree.c',
  'tuning/counter_figures.c',
  'tuning/counter_summary.c',
  'tuning/loop_summary.c',
  'tuning/screen_lines.c',
  dependencies: below)
render = declare_dependency(link_with: layers[-1], dependencies: below)
