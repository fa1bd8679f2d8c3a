below = [model]
layers += static_library('analysis',
  'blockers.c', 'collective_mismatch.c', 'deadlock.c', 'diff.c', 'equivalence_class.c', 'hang.c',
  'imbalance.c', 'line_values.c', 'node_samples.c', 'scc.c', 'self_samples.c', 'signature.c',
  'tag_mismatch.c', 'verdict.c',
  'wait_graph.c', 'wording.c',
  'os_wording.c',
  dependencies: below)
analysis = declare_dependency(link_with: layers[-1], dependencies: below)
