paddock_library(paddock_random_graph
  SOURCES random_graph.cc
  USES paddock_tosa)

paddock_test(transforms_test
  SOURCES checks.cc layout/explain_test.cc layout/layout_test.cc property_test.cc
          simplify/dead_channels_test.cc simplify/simplify_test.cc
  USES paddock_layout paddock_random_graph paddock_simplify paddock_test_on_target)
