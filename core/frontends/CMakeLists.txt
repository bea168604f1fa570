paddock_library(paddock_frontend
  SOURCES assumptions.cc control_flow.cc fed_back.cc guards.cc input_shapes.cc methods.cc
          refusals.cc traced_loop.cc unknown_format.cc
  USES paddock_arrays paddock_decompose)

add_subdirectory(onnx)
add_subdirectory(pt2)
add_subdirectory(tflite)
add_subdirectory(tosa)
