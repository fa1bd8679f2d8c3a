below = [inspect, cc.find_library('m')]
layers += static_library('values',
  'activation.c',
  'entry_value.c',
  'expression.c',
  'format.c',
  'format_array.c',
  'format_scalar.c',
  'format_string.c',
  'format_structure.c',
  'member.c',
  'native_frames.c',
  'object.c',
  'operand.c',
  'rank_values.c',
  'scope.c',
  'statement.c',
  dependencies: below)
values = declare_dependency(link_with: layers[-1], dependencies: below)
