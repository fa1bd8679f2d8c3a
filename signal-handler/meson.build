# libunwind is loaded at run time; self_unwind.c says why.
unwind_headers = dependency('libunwind').partial_dependency(compile_args: true, includes: true)

exports = meson.current_source_dir() / 'exports.map'

# Bound at load time, since the lazy resolver is no place to be after a crash. Never unloaded,
# since the kernel holds its handlers.
libatp = shared_library('atp',
  'agent_link.c',
  'api.c',
  'dispatch.c',
  'dispositions.c',
  'exits.c',
  'failure.c',
  'hold.c',
  'imports.c',
  'mpi_phases.c',
  'mpi_routes.c',
  'mpi_symbols.c',
  'rank.c',
  'self_unwind.c',
  'termination.c',
  'thread_stacks.c',
  'uncaught.c',
  dependencies: [common, dl, threads, unwind_headers],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,--version-script=' + exports],
  link_depends: exports,
  soversion: 0,
  install: true)

install_headers('atp.h')
subdir('mpi')

executable('atp-run', 'atp_run.c', 'inject.c', 'reach.c', dependencies: common, install: true)

install_data('start-rank.sh', install_dir: private_dir)
install_symlink(library_name, pointing_to: '..' / library_name, install_dir: private_dir)

lib_to_include = get_option('includedir')
foreach level : get_option('libdir').split('/')
  lib_to_include = '..' / lib_to_include
endforeach
pkg_config = configuration_data(
  {'version': meson.project_version(), 'lib_to_include': lib_to_include})
configure_file(input: 'atp.pc.in', output: 'atp.pc', configuration: pkg_config,
  install_dir: get_option('libdir') / 'pkgconfig')

module_dir = get_option('datadir') / 'modulefiles'
up_to_prefix = []
foreach level : module_dir.split('/')
  up_to_prefix += '..'
endforeach
configure_file(input: 'modulefile.in', output: 'atp', install_dir: module_dir, configuration: {
  'version': meson.project_version(), 'library': library_name, 'up_to_prefix': '/'.join(up_to_prefix),
  'bindir': get_option('bindir'), 'libdir': get_option('libdir'), 'mandir': get_option('mandir')})
