paddock_library(paddock_test_simulate SOURCES simulate.cc USES paddock_memory)

paddock_test(memory_test
  SOURCES planner_test.cc property_test.cc scenario_shapes_test.cc scenarios_test.cc sketch.cc
  USES paddock_test_on_target paddock_test_simulate)
