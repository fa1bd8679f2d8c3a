# One recorder per MPI ABI whose headers are found. None is linked to MPI: each looks up what it
# needs in the library that the application has loaded.
foreach abi, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, required: abi == 'openmpi' ? true : get_option(abi),
    include_type: 'system')
  if mpi.found()
    shared_library('atp-' + abi,
      'abi.c', 'comms.c', 'completion.c', 'init.c',
      'messages.c', 'requests.c', 'sizes.c', 'topology.c', 'windows.c', 'wrappers.c',
      dependencies: [mpi.partial_dependency(compile_args: true, includes: true), threads],
      include_directories: root,
      link_with: [libatp, recorder_core],
      link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
      gnu_symbol_visibility: 'hidden',
      install: true,
      install_dir: private_dir)
  endif
endforeach
