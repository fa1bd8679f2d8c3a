# One recorder per MPI ABI. None needs MPI's headers or is linked to MPI: each looks up what it needs
# in the library that the application has loaded.
foreach abi : ['openmpi', 'mpich']
  shared_library('atp-' + abi,
    'abi.c', 'comms.c', 'completion.c', 'init.c', 'polls/alone.c', 'polls/threaded.c',
    'messages.c', 'requests.c', 'sizes.c', 'topology.c', 'windows.c', 'wrappers.c',
    dependencies: threads,
    include_directories: [root, abi],
    link_with: [libatp, recorder_core],
    link_args: ['-Wl,-z,now', '-Wl,-z,nodelete'],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: private_dir)
endforeach
