common = declare_dependency(
  include_directories: root,
  link_with: static_library('common',
    'ancestry.c', 'container.c',
    'duration.c', 'error.c', 'files.c', 'hash_index.c', 'launch.c', 'log.c',
    'memory.c', 'proc.c', 'python_command.c', 'settings.c', 'subprocess.c',
    'text.c', 'trigger.c',
    'helpers/event_names.c', 'helpers/helper.c',
    include_directories: root,
    gnu_symbol_visibility: 'hidden',
    pic: true))
