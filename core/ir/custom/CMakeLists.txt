paddock_library(paddock_custom
  SOURCES custom.cc
  USES paddock_ir)
