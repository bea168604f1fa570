paddock_library(paddock_runner
  SOURCES cpu_program.cc int64_calls.cc loop_calls.cc portable_call.cc runner.cc schemas.cc
          tflite_runner.cc vela_check.cc
  USES paddock_cortex_m paddock_decompose paddock_ethos_u paddock_fold paddock_layout paddock_simplify
       paddock_data paddock_tflite)
