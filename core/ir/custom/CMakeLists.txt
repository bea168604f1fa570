paddock_library(paddock_custom
  SOURCES custom.cc fourier.cc selection.cc signal.cc
  USES paddock_ir)
