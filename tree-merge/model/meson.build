below = [rankset]
layers += static_library('model',
  'call_site.c', 'claims.c', 'exit_reason.c', 'failures.c', 'frame.c', 'frame_kind.c',
  'hosts.c', 'intern.c', 'processes.c', 'profile.c', 'report.c', 'report_merge.c', 'report_trim.c',
  'exceptions.c', 'script_site.c', 'source_place.c',
  'tree.c', 'tree_view.c', 'values.c',
  'os_waits.c',
  'records/channels.c', 'records/comm_records.c', 'records/send_log.c',
  'tuning/counters.c', 'tuning/loops.c',
  dependencies: below)
model = declare_dependency(link_with: layers[-1], dependencies: below)
