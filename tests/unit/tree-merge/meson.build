foreach topic : [
  'call_site',
  'dot_read',
  'dot_write',
  'formats',
  'hang',
  'json',
  'merge',
  'profile',
  'rankset',
  'recursion',
  'report_dir',
  'sections',
  'self_samples',
  'signature',
  'summary',
  'tree_view',
  'values',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      dependencies: [storage, unit_support]),
    env: test_env, suite: 'tree-merge', timeout: 120)
endforeach
