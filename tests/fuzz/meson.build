fuzz_driver = static_library('fuzz-driver', 'driver.c', dependencies: common)

foreach parser : ['bell', 'dot', 'duration', 'rankset', 'records', 'report']
  harness = 'fuzz_' + parser + '.c'
  test('fuzz_' + parser,
    executable('fuzz_' + parser, harness, link_whole: fuzz_driver, dependencies: [gather, viewer]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'fuzz',
    timeout: 120)
  if cc.get_id() == 'clang'
    executable('libfuzzer_' + parser, harness,
      link_args: '-fsanitize=fuzzer', dependencies: [gather, viewer], build_by_default: false)
  endif
endforeach
