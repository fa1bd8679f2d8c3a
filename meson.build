project('atp', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized',
                    'libdir=lib'])

cc = meson.get_compiler('c')
fs = import('fs')

# Programs find the library and the agent by relative paths, so an installation can be moved.
if fs.is_absolute(get_option('bindir')) or fs.is_absolute(get_option('libdir'))
  error('bindir and libdir must lie under the prefix')
endif
private_dir = get_option('libdir') / 'atp'
bin_to_lib = get_option('libdir')
foreach level : get_option('bindir').split('/')
  bin_to_lib = '..' / bin_to_lib
endforeach
library_name = 'libatp.so.0'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DATP_VERSION="@0@"'.format(meson.project_version()),
  '-DBIN_TO_LIB="@0@"'.format(bin_to_lib),
  '-DLIBRARY_NAME="@0@"'.format(library_name),
  '-Wshadow', '-Wstrict-prototypes', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  '-ffunction-sections',
  language: 'c')
add_project_link_arguments('-Wl,--gc-sections', language: 'c')

# What depends on the processor is in signal-handler/arch/ARCH/ and gather/arch/ARCH.c.
arch = host_machine.cpu_family()
if not fs.is_dir('signal-handler/arch' / arch)
  error('ATP has not been ported to ' + arch)
endif
root = include_directories('.', 'signal-handler/arch' / arch)
threads = dependency('threads')
dl = cc.find_library('dl', required: false)

# Each folder's library names the ones below it, and tests/meson.build links it with those alone.
layers = []

subdir('common')
subdir('tree-merge')
subdir('signal-handler')
subdir('gather')
subdir('viewer')
subdir('debugger-glue')
subdir('man')
subdir('tests')
