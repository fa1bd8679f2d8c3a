# atp-apptainer puts a program's libraries there in a container. RUNPATH would not reach theirs.
runs_in_apptainer = {
  'link_args': '-Wl,--disable-new-dtags', 'install_rpath': '$ORIGIN/../atp-libraries'}

# Lowest layer first.
subdir('arch')
subdir('symbols')
subdir('python')
subdir('inspect')
subdir('values')
subdir('descriptors')
subdir('waits')
subdir('protocol')
subdir('policy')
subdir('core')
subdir('launcher')
subdir('transport')
subdir('snapshot')
subdir('postmortem')
subdir('counters')
subdir('loops')
subdir('profile')
subdir('trace')
subdir('archive')
subdir('host')
subdir('worker')
subdir('agent')
subdir('dump')
subdir('check')
