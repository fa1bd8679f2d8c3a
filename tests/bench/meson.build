simulation = declare_dependency(
  dependencies: gather,
  link_with: static_library('simulation', 'simulation/agents.c', 'simulation/job.c',
    dependencies: gather))

executable('simulate', 'simulation/simulate.c', dependencies: simulation)
executable('stop-time', 'stop_time.c', dependencies: gather,
  link_args: '-Wl,--wrap=ptrace,--wrap=waitpid')

if cmocka.found()
  test('simulation',
    executable('test_simulation', 'simulation/test_simulation.c',
      link_with: unit_support, dependencies: [simulation, cmocka]),
    env: {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'},
    suite: 'unit',
    timeout: 300)
endif
