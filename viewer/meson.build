# Lowest layer first.
subdir('model')
subdir('list')
subdir('panes')
subdir('ui')

executable('atpview', 'export.c', 'main.c', dependencies: ui, install: true)
