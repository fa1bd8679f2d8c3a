subdir('arch')
subdir('libatp')
subdir('recorder')
subdir('run')

install_headers('atp.h')
install_data('python/atp.py', install_dir: private_dir / 'python')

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
foreach source, name : {'modulefile.in': 'atp', 'modulefile.lua.in': 'atp.lua'}
  configure_file(input: source, output: name, install_dir: module_dir, configuration: {
    'version': meson.project_version(), 'library': library_name, 'module_dir': module_dir,
    'up_to_prefix': '/'.join(up_to_prefix), 'bindir': get_option('bindir'),
    'libdir': get_option('libdir'), 'mandir': get_option('mandir')})
endforeach
