below = [model, dependency('libzstd')]
layers += static_library('json',
  'emitter.c',
  'getters.c',
  'json_profile.c',
  'json_read.c',
  'json_records.c',
  'json_write.c',
  'tokenizer.c',
  dependencies: below)
json = declare_dependency(link_with: layers[-1], dependencies: below)
