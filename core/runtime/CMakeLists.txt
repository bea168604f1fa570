# With the reference kernels and a table of kernels, these are all that runs a payload.
set(runtime_sources
  executor.cc payload.cc kernels/convolution.cc kernels/convolution_float.cc
  kernels/convolution_int16.cc kernels/elementwise.cc kernels/formula.cc kernels/formula_float.cc
  kernels/image.cc kernels/matmul.cc kernels/movement.cc kernels/reduction.cc kernels/reference.cc
  kernels/strip.cc)
list(APPEND runtime_sources
  kernels/gates.cc kernels/indexing.cc kernels/normalization.cc kernels/terms.cc
  kernels/generated.cc kernels/imitation.cc kernels/widening.cc
  kernels/convolution_int4.cc kernels/scaled_weights.cc kernels/unpacking.cc)

paddock_library(paddock_payload SOURCES payload.cc)
add_subdirectory(reference)

add_subdirectory(firmware)
