subdir('delivery')
subdir('link')
subdir('loader')
subdir('mpi')
subdir('unwinder')
subdir('words')
subdir('python')
subdir('worker')

# Bound at load time, since the lazy resolver is no place to be after a crash. Never unloaded,
# since the kernel holds its handlers.
libatp = shared_library('atp',
  'api.c',
  'container_entry.c',
  'crash_report.c',
  'cxx_exception.c',
  'exit_wrap.c',
  'init.c',
  'keep_linked.c',
  'phase.c',
  'self_unwind.c',
  'signals.c',
  'slurm_export.c',
  'srun_exit.c',
  'state.c',
  arch_assembly,
  libatp_delivery,
  libatp_link,
  libatp_loader,
  libatp_mpi,
  libatp_words,
  libatp_python,
  libatp_worker,
  dependencies: [common, dl, threads, unwinder],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
  soversion: 0,
  install: true)

install_symlink(library_name, pointing_to: '..' / library_name, install_dir: private_dir)

# For their fuzz tests.
agent_list = declare_dependency(sources: files('link/agent_list.c'), dependencies: common)
slurm_export = declare_dependency(sources: files('slurm_export.c'), dependencies: [common, dl])
