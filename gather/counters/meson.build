below = [inspect]
layers += static_library('counters',
  'counting.c',
  'perf_event.c',
  'rank_samples.c',
  'thread_sampler.c',
  dependencies: below)
counters = declare_dependency(link_with: layers[-1], dependencies: below)

# A program of its own, since libpfm4's tables take milliseconds to load.
libpfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib_perf_event.h',
  required: get_option('libpfm'))
executable('atp-events', 'events_main.c', c_args: '-DHAVE_LIBPFM=@0@'.format(libpfm.found().to_int()),
  dependencies: [common, libpfm], install: true, install_dir: private_dir,
  kwargs: runs_in_apptainer)
