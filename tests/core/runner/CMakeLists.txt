paddock_library(paddock_test_npu
  SOURCES on_npu.cc
  USES paddock_runner GTest::gtest)
target_compile_options(paddock_test_npu PRIVATE -O0)

paddock_library(paddock_test_control_programs
  SOURCES control_programs.cc
  USES paddock_pipeline)
target_compile_options(paddock_test_control_programs PRIVATE -O0)

paddock_test(npu_control_flow_test
  SOURCES control_flow_test.cc
  USES paddock_runner paddock_test_control_programs)

paddock_program(write_control_programs
  SOURCES write_control_programs.cc
  USES paddock_test_control_programs)
set_target_properties(write_control_programs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/testbin)

paddock_test(runner_test
  SOURCES random_network.cc random_network_test.cc runner_test.cc vela_faults_test.cc
  USES paddock_test_npu paddock_test_tosa_graphs)
