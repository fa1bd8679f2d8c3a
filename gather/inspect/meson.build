below = [symbols, threads]
layers += static_library('inspect',
  'address_space.c',
  'frame_builder.c',
  'rank_capture.c',
  'shm_view.c',
  'signal_unwind.c',
  'thread_capture.c',
  'unwind.c',
  dependencies: below)
inspect = declare_dependency(link_with: layers[-1], dependencies: below)
