libatp_link = files(
  'agent_client.c',
  'agent_list.c',
  'agent_keeper.c',
  'agent_spawn.c',
  'hold.c',
  'shared_memory.c',
  'tracer.c',
  'warning.c',
  'wrapper_task.c')
