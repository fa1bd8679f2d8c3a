glue = declare_dependency(
  dependencies: gather,
  link_with: static_library('debugger-glue',
    '../gather/core_file.c',
    '../gather/cores.c',
    dependencies: gather))

glue_cmocka = dependency('cmocka', required: false)
if not glue_cmocka.found()
  subdir_done()
endif

glue_test_support = static_library('glue-test-support',
  '../tests/unit/samples.c', '../tests/unit/support.c', dependencies: [tree_merge, glue_cmocka])

foreach topic : ['core_file', 'cores']
  test('gdb_' + topic,
    executable('test_gdb_' + topic, '../tests/unit/test_gdb_' + topic + '.c',
      c_args: '-g', link_with: glue_test_support, dependencies: [glue, glue_cmocka]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'unit',
    timeout: 120)
endforeach
