paddock_library(paddock_fold
  SOURCES algebra.cc constants.cc control.cc fold.cc quantization.cc selection.cc weights.cc
  USES paddock_lower)
