# libpmix is loaded at run time, so that the agent uses the one that the ranks do.
pmix_headers = dependency('pmix', include_type: 'system').partial_dependency(
  compile_args: true, includes: true)
gather_needs = [tree_merge, dependency('libdw'), dependency('libelf'), cc.find_library('iberty'),
                dl, threads, pmix_headers]

gather = declare_dependency(
  dependencies: gather_needs,
  link_with: static_library('gather',
    'address_space.c',
    'aftermath.c',
    'agent.c',
    'alarm.c',
    'answer.c',
    'backtrace.c',
    'bell.c',
    'binary.c',
    'capture.c',
    'cause.c',
    'channel.c',
    'conclusion.c',
    'core_file.c',
    'cores.c',
    'door.c',
    'exchange_directory.c',
    'exchange_memory.c',
    'exchange_pmix.c',
    'gathering.c',
    'host_cores.c',
    'host_part.c',
    'incident.c',
    'job_dir.c',
    'listing.c',
    'lone_snapshot.c',
    'ordered_unwind.c',
    'pmix_link.c',
    'post.c',
    'pulse.c',
    'rank_search.c',
    'reduction.c',
    'remote_shell.c',
    'roster.c',
    'sampler.c',
    'snapshot.c',
    'source_lines.c',
    'stuck_handler.c',
    'symbol_table.c',
    'time_limit.c',
    'unwind.c',
    'watchdog.c',
    dependencies: gather_needs))

executable('atp-agent', 'atp_agent.c', dependencies: gather, install: true, install_dir: private_dir)
subdir('dump')
