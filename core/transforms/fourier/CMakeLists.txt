paddock_library(paddock_fourier
  SOURCES expand.cc fuse.cc
  USES paddock_decompose)
