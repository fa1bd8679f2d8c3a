# Lowest layer first.
subdir('rankset')
subdir('model')
subdir('analysis')
subdir('json')
subdir('dot')
subdir('render')
subdir('storage')
