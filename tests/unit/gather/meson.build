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
  'proc_maps',
  'python_reader',
  'python_source',
  'request',
  'route',
  'sample_schedule',
  'scribbled_recorder',
  'scheduler',
  'shm_view',
  'statement',
  'thread_stop',
  'tree_reduce',
  'wake',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      c_args: '-g', dependencies: [agent, kvs_memory, unit_support]),
    env: test_env, suite: 'gather', timeout: 120)
endforeach

# libdwfl, which it compares with, cannot follow signed return addresses.
test('unwind',
  executable('test_unwind', 'test_unwind.c',
    c_args: ['-g', cc.get_supported_arguments('-mbranch-protection=none')],
    dependencies: [core, postmortem, unit_support]),
  env: test_env, suite: 'gather', timeout: 120)
