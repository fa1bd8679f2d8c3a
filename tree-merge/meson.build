tree_merge_needs = [common, dependency('jansson'), dependency('libzstd')]

tree_merge = declare_dependency(
  dependencies: tree_merge_needs,
  link_with: static_library('tree-merge',
    'dot_write.c',
    'frame.c',
    'hang.c',
    'intern.c',
    'json_read.c',
    'json_write.c',
    'merge.c',
    'outline.c',
    'rankset.c',
    'rankset_text.c',
    'report.c',
    'store.c',
    'summary.c',
    'tree.c',
    'verdict.c',
    'view.c',
    'wording.c',
    dependencies: tree_merge_needs))
