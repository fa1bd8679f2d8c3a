cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  subdir_done()
endif

unit_support = static_library('unit-support', 'samples.c', 'support.c',
  dependencies: [tree_merge, cmocka])

foreach topic : ['bell', 'cause', 'dot', 'duration', 'exchange', 'fold', 'hang', 'json', 'launch', 'merge',
                 'names', 'pace', 'profile', 'rankset', 'reduction', 'settings', 'store', 'summary', 'text', 'view',
                 'watch']
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      link_with: unit_support, dependencies: [gather, cmocka]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'unit',
    timeout: 120)
endforeach

foreach topic : ['viewer_browser', 'viewer_dot', 'viewer_formats', 'viewer_shares']
  test(topic,
    executable('test_' + topic, 'test_' + topic + '.c',
      c_args: '-DATPVIEW_MANUAL="@0@"'.format(meson.project_source_root() / 'man/atpview.1'),
      link_with: unit_support, dependencies: [viewer, cmocka]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'unit',
    timeout: 120)
endforeach
