# One recorder per MPI ABI. None needs MPI's headers or is linked to MPI: each looks up what it needs
# in the library that the application has loaded.
# The code stays in this order and in that of calls.def, so what most programs use lies together.
recorder_sources = files(
  'abi.c', 'comms.c', 'completion.c', 'init.c', 'messages.c', 'requests.c', 'sizes.c', 'topology.c',
  'windows.c', 'wrappers/bind.c')
only_for = {'openmpi': [], 'mpich': files('wrappers/mpi_large.c', 'wrappers/pmpi_large.c')}

# A traced job gets a recorder of its own, so that no other job pays for what it does.
variants = {
  '': [files('polls/alone.c', 'wrappers/mpi.c', 'polls/threaded.c', 'wrappers/pmpi.c'), []]}
if otf2.found()
  variants += {'-trace': [
    files('wrappers/mpi.c', 'wrappers/pmpi.c', '../trace/events.c', '../trace/stream.c'),
    ['-DTRACING']]}
endif

foreach suffix, variant : variants
  foreach abi, more_sources : only_for
    shared_library('atp-' + abi + suffix,
      recorder_core, recorder_sources, variant[0], more_sources,
      c_args: ['-fno-plt'] + variant[1],
      dependencies: threads,
      include_directories: [root, abi],
      link_with: libatp,
      link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: private_dir)
  endforeach
endforeach
