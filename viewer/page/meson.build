embedded = configuration_data()
foreach name, file : {'TIMELINE_SCRIPT': 'timeline.js', 'TIMELINE_STYLE': 'timeline.css'}
  text = fs.read(file).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  embedded.set(name, '"' + text + '"')
endforeach
configure_file(output: 'embedded.h', configuration: embedded)

below = [viewer_trace]
layers += static_library('page', 'trace_page.c', 'timeline_data.c', 'traffic.c',
  dependencies: below)
page = declare_dependency(link_with: layers[-1], dependencies: below)
