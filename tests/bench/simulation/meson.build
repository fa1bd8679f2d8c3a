simulation = declare_dependency(
  dependencies: [agent, kvs_memory],
  link_with: static_library('simulation', 'agents.c', 'events.c', 'job.c', 'protocol.c', 'workers.c',
    dependencies: [agent, kvs_memory]))

executable('simulate', 'simulate.c', dependencies: simulation)
executable('simulate-protocol', 'simulate_protocol.c', dependencies: simulation)

if cmocka.found()
  foreach topic : ['protocol', 'simulation']
    test(topic,
      executable('test_' + topic, 'test_' + topic + '.c', dependencies: [simulation, unit_support]),
      env: test_env, suite: 'bench', timeout: 300)
  endforeach
endif
