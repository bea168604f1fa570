paddock_library(paddock_decompose
  SOURCES activations.cc arithmetic.cc block_quantization.cc call.cc complex.cc conversions.cc
          convolutions.cc creation.cc dynamic_formulas.cc dynamic_layers.cc einsum.cc exact.cc
          formulas.cc fourier.cc indexing.cc linear_algebra.cc logic.cc math_functions.cc
          normalization.cc operators.cc padded.cc pooling.cc positions.cc quantization.cc
          rearrangement.cc recurrent.cc reductions.cc resizing.cc sampling.cc scalars.cc
          scattering.cc selection.cc slices.cc views.cc
  USES paddock_aten paddock_control paddock_lower)
