below = [inspect, protocol, dl]
layers += static_library('transport',
  'fallback_parts.c',
  'kvs_dir.c',
  'kvs_pmix.c',
  'pmix_helper.c',
  'tree_reduce.c',
  dependencies: below)
transport = declare_dependency(link_with: layers[-1], dependencies: below)
