foreach topic : [
  'duration',
  'launch',
  'python_command',
  'settings',
  'subprocess',
  'text',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      dependencies: [common, unit_support]),
    env: test_env, suite: 'common', timeout: 120)
endforeach
