kvs_memory = declare_dependency(
  dependencies: transport,
  link_with: static_library('kvs_memory', 'kvs_memory.c', dependencies: transport))

if cmocka.found()
  unit_support = declare_dependency(
    dependencies: [storage, cmocka],
    link_with: static_library('unit_support', 'fixtures.c', 'stalled_job.c', 'support.c',
      dependencies: [storage, cmocka]))
endif
