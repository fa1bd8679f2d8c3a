# libpmix is loaded at run time, so that the agent uses the one that the ranks do.
pmix_headers = dependency('pmix', include_type: 'system').partial_dependency(
  compile_args: true, includes: true)

# Lowest layer first.
subdir('arch')
subdir('symbols')
subdir('python')
subdir('inspect')
subdir('values')
subdir('descriptors')
subdir('waits')
subdir('protocol')
subdir('policy')
subdir('core')
subdir('launcher')
subdir('transport')
subdir('snapshot')
subdir('profile')
subdir('host')
subdir('worker')
subdir('agent')
subdir('dump')
subdir('check')
