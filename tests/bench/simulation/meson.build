simulation = declare_dependency(
  dependencies: [agent, kvs_memory],
  link_with: static_library('simulation', 'agents.c', 'job.c', dependencies: [agent, kvs_memory]))

executable('simulate', 'simulate.c', dependencies: simulation)

if cmocka.found()
  test('simulation',
    executable('test_simulation', 'test_simulation.c', dependencies: [simulation, unit_support]),
    env: test_env, suite: 'bench', timeout: 300)
endif
