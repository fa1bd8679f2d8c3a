# Lowest layer first.
subdir('model')
subdir('panes')
subdir('ui')

executable('atpview', 'export.c', 'main.c', dependencies: ui, install: true)
