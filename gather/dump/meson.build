executable('atp-dump',
  'interrupt.c',
  'job_list.c',
  'main.c',
  'via_agents.c',
  'via_remote_shell.c',
  dependencies: [launcher, profile, worker],
  install: true)
