below = [snapshot, trace]
layers += static_library('archive',
  'calls.c',
  'causality.c',
  'clocks.c',
  'comms.c',
  'host_files.c',
  'losses.c',
  'matching.c',
  'regions.c',
  'requests.c',
  'thread_events.c',
  'trace.c',
  otf2.found() ? ['otf2_definitions.c', 'otf2_events.c'] : [],
  dependencies: [below, otf2])
archive = declare_dependency(link_with: layers[-1], dependencies: [below, otf2])

# Beside the agent, which runs it.
executable('atp-trace', 'main.c', dependencies: archive, install: true, install_dir: private_dir,
  kwargs: runs_in_apptainer)
install_symlink('atp-trace', pointing_to: bin_to_lib / 'atp/atp-trace',
  install_dir: get_option('bindir'))
