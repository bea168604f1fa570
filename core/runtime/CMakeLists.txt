# With the reference kernels and a table of kernels, these are all that runs a payload.
set(runtime_sources
  executor.cc kernels/control_flow.cc
  kernels/convolution.cc kernels/convolution_float.cc kernels/convolution_int16.cc
  kernels/convolution_int4.cc kernels/dynamic_linear.cc kernels/elementwise.cc kernels/formula.cc
  kernels/formula_float.cc kernels/fourier.cc
  kernels/gates.cc kernels/generated.cc kernels/image.cc kernels/imitation.cc kernels/indexing.cc
  kernels/matmul.cc kernels/movement.cc kernels/normalization.cc kernels/reduction.cc
  payload.cc kernels/reference.cc kernels/scaled_weights.cc kernels/selection.cc kernels/signal.cc
  kernels/strip.cc kernels/terms.cc kernels/unpacking.cc kernels/widening.cc signal/channels.cc
  signal/fft.cc signal/samples.cc)

paddock_library(paddock_payload SOURCES payload.cc)
add_subdirectory(reference)
add_subdirectory(signal)

add_subdirectory(firmware)
