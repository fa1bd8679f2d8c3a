below = [common]
layers += static_library('check', 'observation.c', 'scratch.c', dependencies: below)
check = declare_dependency(link_with: layers[-1], dependencies: below)

executable('atp-check', 'findings.c', 'main.c', 'site.c', 'trial.c',
  dependencies: [check, storage], install: true, install_dir: private_dir)
executable('atp-check-rank', 'mpi_library.c', 'rank.c',
  dependencies: [check, dl], install: true, install_dir: private_dir)
