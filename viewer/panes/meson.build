below = [viewer_model, ncurses]
layers += static_library('panes',
  'details.c', 'details_profile.c', 'details_queues.c', 'details_records.c', 'diff.c', 'draw.c', 'help_verdict.c',
  'pane.c', 'source.c', 'stacks.c', 'tree.c', 'values.c', 'viewer_state.c',
  'details_os_waits.c', 'details_tuning.c',
  dependencies: below)
panes = declare_dependency(link_with: layers[-1], dependencies: below)
