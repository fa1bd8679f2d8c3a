below = [core, host, loop_notes, storage]
layers += static_library('worker',
  'collect.c',
  'local_report.c',
  'lost_hosts.c',
  'publish.c',
  'vanished_rank.c',
  'saving.c',
  'trace_delivery.c',
  'worker.c',
  dependencies: below)
worker = declare_dependency(link_with: layers[-1], dependencies: below)
