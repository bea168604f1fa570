paddock_library(paddock_tflite
  SOURCES activations.cc arithmetic.cc complex.cc conversions.cc custom_options.cc detection.cc
          fixed_point.cc frontend.cc functions.cc images.cc indexing.cc integer_layers.cc
          integers.cc interpreter.cc layers.cc list_writes.cc node.cc normalization.cc operators.cc
          recurrent.cc reductions.cc selection.cc shapes.cc signal.cc streams.cc subgraphs.cc
          sums.cc tensor.cc unsigned.cc window.cc
  USES paddock_decompose paddock_frontend paddock_tflite_file)
# No number is read from text, so FlexBuffers needs none of the library.
target_compile_definitions(paddock_tflite PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
