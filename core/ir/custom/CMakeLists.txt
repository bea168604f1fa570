paddock_library(paddock_custom
  SOURCES custom.cc selection.cc signal.cc
  USES paddock_ir)
