foreach topic : [
  'backtrace_parse',
  'command',
  'mi',
  'mi_session',
  'output_merge',
  'targets',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      c_args: '-g', dependencies: [gdb_client, unit_support]),
    env: test_env, suite: 'debugger-glue', timeout: 120)
endforeach
