subdir('simulation')
executable('stop-time', 'stop_time.c', dependencies: inspect,
  link_args: '-Wl,--wrap=ptrace,--wrap=waitpid')
