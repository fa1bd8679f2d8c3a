below = [processor, python, symbols, threads]
layers += static_library('inspect',
  'address_space.c',
  'frame_builder.c',
  'frame_cursor.c',
  'frame_providers.c',
  'lead_thread.c',
  'live_process.c',
  'overwritten_file.c',
  'python_frames.c',
  'rank_capture.c',
  'shm_view.c',
  'signal_unwind.c',
  'stack_signature.c',
  'thread_capture.c',
  'thread_stop.c',
  'unwind.c',
  dependencies: below)
inspect = declare_dependency(link_with: layers[-1], dependencies: below)
