below = [model, zstd]
layers += static_library('json',
  'json_exceptions.c',
  'emitter.c', 'getters.c', 'json.c', 'json_failures.c', 'json_heading.c', 'json_hosts.c',
  'json_processes.c', 'json_profile.c', 'json_records.c', 'json_tree.c', 'json_values.c',
  'tokenizer.c',
  'json_causes.c', 'json_fields.c', 'json_os_waits.c',
  'tuning/json_counters.c', 'tuning/json_loops.c',
  dependencies: below)
json = declare_dependency(link_with: layers[-1], dependencies: below)
