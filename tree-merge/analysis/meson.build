below = [model]
layers += static_library('analysis',
  'claim_text.c', 'diff.c', 'equivalence_class.c', 'failure_hint.c', 'line_values.c',
  'node_samples.c', 'os_wording.c', 'self_samples.c', 'signature.c', 'verdict.c', 'wording.c',
  'hang/absentees.c', 'hang/blockers.c', 'hang/collective_errors.c', 'hang/deadlock.c',
  'hang/hang.c', 'hang/knots.c', 'hang/misuses.c', 'hang/near_miss.c', 'hang/os_causes.c',
  'hang/python_troubles.c', 'hang/rank_waits.c', 'hang/states.c', 'hang/undelivered.c',
  'hang/wait_graph.c', 'hang/waiters.c',
  'mpi/collective_mismatch.c', 'mpi/collectives.c', 'mpi/divergence.c', 'mpi/errors.c',
  'mpi/matching.c', 'mpi/peer_amounts.c', 'mpi/stretches.c',
  'profile/culprits.c', 'profile/headline.c', 'profile/lateness.c', 'profile/losses.c',
  'stacks/stack_waits.c', 'stacks/surrender.c', 'stacks/waiting_calls.c',
  dependencies: below)
analysis = declare_dependency(link_with: layers[-1], dependencies: below)
