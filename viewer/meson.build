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

viewer_needs = [formats, gather]

viewer = declare_dependency(
  dependencies: viewer_needs,
  link_with: static_library('viewer',
    'commands.c',
    'export.c',
    'filter.c',
    'late_symbols.c',
    'subject.c',
    dependencies: viewer_needs))

executable('atpview', 'atpview.c', dependencies: viewer, install: true)
