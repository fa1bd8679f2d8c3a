below = [worker]
layers += static_library('agent',
  'agentless.c',
  'event_loop.c',
  'observe.c',
  'profiling.c',
  'server.c',
  'shelter.c',
  'step_end.c',
  'worker_process.c',
  dependencies: below)
agent = declare_dependency(link_with: layers[-1], dependencies: below)

executable('atp-agent', 'main.c', dependencies: agent, install: true, install_dir: private_dir,
  kwargs: runs_in_apptainer)
