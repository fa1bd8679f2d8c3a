if cmocka.found()
  subdir('common')
  subdir('tree-merge')
  subdir('gather')
  subdir('viewer')
  subdir('debugger-glue')
endif
