paddock_test(eval_test
  SOURCES block_scales_test.cc evaluator_test.cc fast_test.cc kernels_test.cc tolerance_test.cc
  USES paddock_test_tosa_graphs)
