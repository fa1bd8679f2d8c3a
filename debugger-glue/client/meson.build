below = [core, gdb, launcher, postmortem]
layers += static_library('gdb_client',
  'command.c', 'gdb_group.c', 'job.c', 'mi_session.c', 'output_merge.c', 'target_probe.c',
  'targets.c', 'where.c',
  dependencies: below)
gdb_client = declare_dependency(link_with: layers[-1], dependencies: below)

# Only the prompt needs libedit, which compute nodes may lack.
executable('atp-gdb', 'line_editor.c', 'main.c', 'prompt.c', 'session.c',
  dependencies: [gdb_client, libedit], install: true)
