# The formats that only the viewer reads and writes.
formats = declare_dependency(
  dependencies: tree_merge,
  link_with: static_library('formats',
    '../tree-merge/formats/diff.c',
    '../tree-merge/formats/dot_graph.c',
    '../tree-merge/formats/dot_read.c',
    '../tree-merge/formats/folded.c',
    '../tree-merge/formats/html.c',
    '../tree-merge/formats/load.c',
    dependencies: tree_merge))

viewer_needs = [formats, gather, dependency('ncursesw')]

viewer = declare_dependency(
  dependencies: viewer_needs,
  link_with: static_library('viewer',
    'actions.c',
    'actions_find.c',
    'browser.c',
    'commands.c',
    'export.c',
    'filter.c',
    'follow.c',
    'keys.c',
    'late_symbols.c',
    'pane.c',
    'pane_details.c',
    'pane_moves.c',
    'pane_source.c',
    'pane_stacks.c',
    'pane_texts.c',
    'pane_tree.c',
    'pen.c',
    'prompt.c',
    'scene.c',
    'screen.c',
    'search.c',
    'sources.c',
    'subject.c',
    'terminal.c',
    'viewer.c',
    dependencies: viewer_needs))

executable('atpview', 'atpview.c', dependencies: viewer, install: true)
