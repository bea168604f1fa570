paddock_library(paddock_reference
  SOURCES binary.cc chunk.cc conversion.cc convolution.cc image.cc movement.cc reduction.cc
          reference.cc selection.cc unary.cc)
# GCC 12 vectorizes loops of unknown length only at -O3.
set_source_files_properties(convolution.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
