below = [json, jansson]
layers += static_library('protocol',
  'client_reply.c',
  'host_file.c',
  'job_dir.c',
  'job_info.c',
  'json_message.c',
  'request.c',
  'result.c',
  'unix_socket.c',
  dependencies: below)
protocol = declare_dependency(link_with: layers[-1], dependencies: below)
