paddock_library(paddock_onnx_frontend
  SOURCES element.cc frontend.cc interpreter.cc node.cc operand.cc order.cc read.cc
          read_tensor.cc settings.cc subgraphs.cc
          operators/elementwise.cc operators/indexing.cc operators/losses.cc
          operators/machine_learning.cc operators/matrices.cc operators/normalization.cc
          operators/operators.cc operators/quantization.cc operators/recurrent.cc
          operators/reductions.cc operators/resize.cc operators/sequences.cc operators/shapes.cc
          operators/selection.cc operators/signals.cc operators/windows.cc lengths.cc
  USES paddock_frontend paddock_onnx)
