cmocka = dependency('cmocka', required: get_option('unit_tests'))
test_env = {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'}

subdir('support')
subdir('unit')
subdir('fuzz')
subdir('bench')
