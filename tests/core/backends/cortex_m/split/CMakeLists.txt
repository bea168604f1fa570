paddock_test(split_test
  SOURCES layered_network.cc property_test.cc scheduler_test.cc
  USES paddock_random_graph paddock_test_on_target paddock_test_simulate)
