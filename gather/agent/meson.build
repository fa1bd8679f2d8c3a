below = [launcher, worker]
layers += static_library('agent',
  'agentless.c',
  'event_loop.c',
  'job_state.c',
  'server.c',
  'triggers.c',
  'watchdog.c',
  dependencies: below)
agent = declare_dependency(link_with: layers[-1], dependencies: below)

executable('atp-agent', 'main.c', dependencies: agent, install: true, install_dir: private_dir)
