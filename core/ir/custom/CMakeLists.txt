paddock_library(paddock_custom
  SOURCES custom.cc dynamic.cc fourier.cc selection.cc signal.cc
  USES paddock_tosa)
