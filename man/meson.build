# man searches section 1 first, so atp.1 leads to the overview even where an earlier version has
# left its atp.3.
install_man('atp.7', 'atp.1', 'atp-run.1', 'atp-dump.1', 'atpview.1', 'atp-gdb.1', 'atp-trace.1')
install_man('atp_dump.3', 'atp_progress.3', 'atp_memory.3')

foreach command : ['atp-run', 'atp-dump', 'atp-gdb', 'atp-trace', 'atpview']
  install_data('completion.sh', rename: command,
    install_dir: get_option('datadir') / 'bash-completion/completions')
endforeach
