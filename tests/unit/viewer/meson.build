manual = '-DATPVIEW_MANUAL="@0@"'.format(meson.project_source_root() / 'man/atpview.1')

foreach topic : [
  'browser',
  'profile_views',
  'timeline',
]
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      c_args: manual, dependencies: [ui, unit_support]),
    env: test_env, suite: 'viewer', timeout: 120)
endforeach
