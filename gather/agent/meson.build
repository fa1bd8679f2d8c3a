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

# atp-apptainer puts the agent's libraries there in a container. RUNPATH would not reach theirs.
executable('atp-agent', 'main.c', dependencies: agent, install: true, install_dir: private_dir,
  link_args: '-Wl,--disable-new-dtags', install_rpath: '$ORIGIN/../atp-libraries')
