below = [postmortem]
layers += static_library('list', 'find_reports.c', 'list_write.c', 'run_list.c',
  dependencies: below)
list = declare_dependency(link_with: layers[-1], dependencies: below)
