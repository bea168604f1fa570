paddock_test(quantize_test
  SOURCES calibration_test.cc channels_test.cc control_flow_test.cc float_graph.cc
          formulas_test.cc int4_test.cc precision_test.cc
  USES paddock_decompose paddock_quantize)
