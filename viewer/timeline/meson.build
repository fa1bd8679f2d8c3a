below = [panes, viewer_trace]
layers += static_library('timeline', 'chart.c', 'selection.c', 'timeline.c', 'timeline_draw.c',
  dependencies: below)
timeline = declare_dependency(link_with: layers[-1], dependencies: below)
