below = [common]
sources = {'x86_64': ['x86_64.c'], 'aarch64': ['aarch64.c', 'aarch64_calls.c', 'aarch64_code.c']}
layers += static_library('arch', sources[arch], dependencies: below)
processor = declare_dependency(link_with: layers[-1], dependencies: below)
