foreach topic : [
  'dot_read',
  'dot_write',
  'formats',
  'hang',
  'json',
  'merge',
  'node_samples',
  'profile',
  'rankset',
  'recursion',
  'report_dir',
  'summary',
  'tree_view',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      dependencies: [ui, unit_support]),
    env: test_env, suite: 'tree-merge', timeout: 120)
endforeach
