below = [common]
layers += static_library('arch', arch + '.c', dependencies: below)
processor = declare_dependency(link_with: layers[-1], dependencies: below)
