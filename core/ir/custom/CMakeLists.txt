paddock_library(paddock_custom
  SOURCES custom.cc signal.cc
  USES paddock_ir)
