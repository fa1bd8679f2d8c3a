cmocka = dependency('cmocka', required: get_option('unit_tests'))
test_env = {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'}

# A call from one layer into a higher one fails to link here.
foreach layer : layers
  shared_library('layer_' + layer.name(), link_whole: layer)
endforeach

subdir('support')
subdir('unit')
subdir('fuzz')
subdir('bench')
