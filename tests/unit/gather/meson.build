foreach topic : [
  'activity',
  'cgroup',
  'core_select',
  'core_write',
  'demangle',
  'descriptors',
  'fault_describe',
  'job_dir',
  'job_info',
  'kvs',
  'last_words',
  'policy',
  'python_reader',
  'python_source',
  'request',
  'route',
  'sample_schedule',
  'scribbled_recorder',
  'scheduler',
  'shm_view',
  'statement',
  'tree_reduce',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      c_args: '-g', dependencies: [agent, kvs_memory, unit_support]),
    env: test_env, suite: 'gather', timeout: 120)
endforeach

test('unwind',
  executable('test_unwind', 'test_unwind.c',
    c_args: '-g', dependencies: [core, postmortem, unit_support]),
  env: test_env, suite: 'gather', timeout: 120)
