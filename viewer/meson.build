# Lowest layer first.
subdir('model')
subdir('list')
subdir('trace')
subdir('page')
subdir('panes')
subdir('timeline')
subdir('ui')

executable('atpview', 'export.c', 'main.c', dependencies: [page, ui], install: true)
