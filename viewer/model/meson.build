below = [dl, loop_notes, postmortem]
layers += static_library('viewer_model',
  'browser.c',
  'debuginfod.c',
  'display_cache.c',
  'display_tree.c',
  'external.c',
  'inverted_tree.c',
  'keep_selection.c',
  'rank_filter.c',
  'report_source.c',
  'resymbolize.c',
  'resymbolize_profile.c',
  'search.c',
  'source_files.c',
  dependencies: below)
viewer_model = declare_dependency(link_with: layers[-1], dependencies: below)
