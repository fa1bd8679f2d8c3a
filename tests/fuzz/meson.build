fuzz_driver = static_library('fuzz_driver', 'driver.c', dependencies: common)

foreach parser, needs : {
  'descriptors': descriptors,
  'agent_list': agent_list,
  'apptainer_options': run,
  'cgroup': host,
  'core_file': postmortem,
  'dot': ui,
  'duration': common,
  'event_file': archive,
  'gdb_mi': gdb_client,
  'last_words': agent,
  'load_check': run,
  'mca_parameter': run,
  'observation': check,
  'opt_record': loops,
  'source_loops': loops,
  'python_command': common,
  'qstat': declare_dependency(dependencies: launcher, link_args: '-Wl,--wrap=subprocess_output'),
  'python': python,
  'rankset': rankset,
  'records': agent,
  'report': ui,
  'request': agent,
  'slurm_export': slurm_export,
  'squeue': declare_dependency(dependencies: launcher, link_args: '-Wl,--wrap=subprocess_output'),
}
  harness = 'fuzz_' + parser + '.c'
  test('fuzz_' + parser,
    executable('fuzz_' + parser, harness, link_whole: fuzz_driver, dependencies: needs),
    env: test_env, suite: 'fuzz', timeout: 120)
  if cc.get_id() == 'clang'
    executable('libfuzzer_' + parser, harness,
      link_args: '-fsanitize=fuzzer', dependencies: needs, build_by_default: false)
  endif
endforeach
