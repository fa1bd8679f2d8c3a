layers += static_library('loop_notes', 'loop_notes.c', dependencies: json)
loop_notes = declare_dependency(link_with: layers[-1], dependencies: json)

# Only atp-loops has the rest, so that no agent loads libyaml. elfutils needs zlib too.
libyaml = dependency('yaml-0.1', required: get_option('libyaml'), method: 'pkg-config')
has_libyaml = declare_dependency(compile_args: '-DHAVE_LIBYAML=@0@'.format(libyaml.found().to_int()))
below = [symbols, json, jansson, libyaml, has_libyaml, dependency('zlib', method: 'pkg-config')]
layers += static_library('loops',
  'build_info.c',
  'c_loops.c',
  'clang_record.c',
  'fortran_loops.c',
  'function_loops.c',
  'gcc_record.c',
  'hot_loops.c',
  'record_search.c',
  'source_loops.c',
  dependencies: below)
loops = declare_dependency(link_with: layers[-1], dependencies: below)
executable('atp-loops', 'main.c', dependencies: loops, install: true, install_dir: private_dir,
  kwargs: runs_in_apptainer)
