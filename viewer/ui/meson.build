below = [list, timeline]
layers += static_library('ui',
  'actions.c',
  'actions_search.c',
  'keys.c',
  'list_screen.c',
  'prompt.c',
  'screen.c',
  'terminal.c',
  'timeline_keys.c',
  'viewer.c',
  dependencies: below)
ui = declare_dependency(link_with: layers[-1], dependencies: below)
