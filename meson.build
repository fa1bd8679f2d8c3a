project('atp', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'libdir=lib'])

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

# What depends on the processor is in signal-handler/arch/ARCH/ and gather/arch/ARCH*.c.
arch = host_machine.cpu_family()
if not fs.is_dir('signal-handler/arch' / arch)
  error('ATP has not been ported to ' + arch)
endif
if arch == 'aarch64' # so that it hashes, sorts and rounds as x86-64 does
  add_project_arguments('-fsigned-char', '-ffp-contract=off', language: 'c')
endif
root = include_directories('.', 'signal-handler/arch' / arch)
threads = dependency('threads')
dl = cc.find_library('dl', required: false)

# All that is missing or too old is named at once.
libraries = {
  # In pkg-config: the variable here, the least version, and the package of Debian and of Red Hat.
  'libdw': ['libdw', '0.176', 'libdw-dev', 'elfutils-devel'],
  'libelf': ['libelf', '0.176', 'libelf-dev', 'elfutils-libelf-devel'],
  'libzstd': ['zstd', '1.4.4', 'libzstd-dev', 'libzstd-devel'],
  'jansson': ['jansson', '2.14', 'libjansson-dev', 'jansson-devel'],
  'ncursesw': ['ncurses', '6.1', 'libncurses-dev', 'ncurses-devel'],
  'libedit': ['libedit', '3.1', 'libedit-dev', 'libedit-devel'],
}
if arch == 'aarch64' # an older libdw misreads the tables of code that signs its return addresses
  libraries += {'libdw': ['libdw', '0.182', 'libdw-dev', 'elfutils-devel']}
else
  libraries += {'libunwind': ['libunwind', '1.3', 'libunwind-dev', 'libunwind-devel']}
endif
missing = []
foreach name, row : libraries
  found = dependency(name, version: '>= ' + row[1], required: false, method: 'pkg-config')
  set_variable(row[0], found)
  if not found.found()
    missing += '@0@ @1@ or later (@2@ or @3@)'.format(name, row[1], row[2], row[3])
  endif
endforeach
libiberty = cc.find_library('iberty', required: false)
if not libiberty.found()
  missing += 'libiberty (libiberty-dev or binutils-devel)'
endif
if missing.length() > 0
  error('ATP needs these libraries, with their headers:\n  ' + '\n  '.join(missing))
endif

# Without it there are no traces. Code asks for it with `#if HAVE_OTF2`.
otf2 = dependency('otf2', version: '>= 3.0', required: get_option('otf2'), method: 'pkg-config')
add_project_arguments('-DHAVE_OTF2=@0@'.format(otf2.found().to_int()), language: 'c')

# Each folder's library names the ones below it, and tests/meson.build links it with those alone.
layers = []

subdir('common')
subdir('tree-merge')
subdir('signal-handler')
subdir('gather')
subdir('viewer')
subdir('debugger-glue')
subdir('man')
if not get_option('unit_tests').disabled()
  subdir('tests')
endif
