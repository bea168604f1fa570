paddock_library(paddock_test_on_target
  SOURCES cases.cc on_target.cc
  USES paddock_cortex_m paddock_qemu paddock_data GTest::gtest)

paddock_test(cortex_m_test
  SOURCES backend_test.cc choice_test.cc control_flow_test.cc convolution_test.cc
          float_tolerance_test.cc fourier_test.cc fused_test.cc generated_test.cc indexing_test.cc
          kernel_cases.cc kernels_test.cc packed_weights_test.cc payload_test.cc selection_test.cc
          signal_test.cc
  USES paddock_decompose paddock_fold paddock_layout paddock_test_on_target paddock_test_pte)
