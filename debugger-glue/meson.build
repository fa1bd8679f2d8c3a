glue = declare_dependency(
  dependencies: [formats, gather],
  link_with: static_library('debugger-glue',
    'child.c',
    'command.c',
    'core_program.c',
    'debugger.c',
    'fold.c',
    'gdb_stack.c',
    'job.c',
    'landmarks.c',
    'mi.c',
    'opening.c',
    'places.c',
    'probe.c',
    'relay.c',
    'subject.c',
    'team.c',
    dependencies: [formats, gather]))

# Only the prompt needs libedit, which compute nodes may lack.
executable('atp-gdb', 'atp_gdb.c', 'line_editor.c', 'prompt.c', 'session.c',
  dependencies: [glue, dependency('libedit')], install: true)
executable('atp-gdb-host', 'atp_gdb_host.c',
  dependencies: glue, install: true, install_dir: private_dir)
install_data('atp.gdb', install_dir: private_dir)

fuzz_gdb_mi = '../tests/fuzz/fuzz_gdb_mi.c'
test('fuzz_gdb_mi',
  executable('fuzz_gdb_mi', fuzz_gdb_mi, '../tests/fuzz/driver.c', dependencies: glue),
  env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
  suite: 'fuzz',
  timeout: 120)
if cc.get_id() == 'clang'
  executable('libfuzzer_gdb_mi', fuzz_gdb_mi,
    link_args: '-fsanitize=fuzzer', dependencies: glue, build_by_default: false)
endif

glue_cmocka = dependency('cmocka', required: false)
if not glue_cmocka.found()
  subdir_done()
endif

glue_test_support = static_library('glue-test-support',
  '../tests/unit/samples.c', '../tests/unit/support.c', dependencies: [tree_merge, glue_cmocka])

foreach topic : ['command', 'core_file', 'cores', 'debugger', 'fold', 'mi', 'stack', 'subject']
  test('gdb_' + topic,
    executable('test_gdb_' + topic, '../tests/unit/test_gdb_' + topic + '.c',
      c_args: '-g', link_with: glue_test_support, dependencies: [glue, glue_cmocka]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'unit',
    timeout: 120)
endforeach
