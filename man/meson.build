install_man('atp-run.1', 'atp-dump.1', 'atpview.1', 'atp-gdb.1', 'atp.3', 'atp.7')
