paddock_library(paddock_pipeline
  SOURCES compile.cc dequantized.cc fallback.cc integer_io.cc job_data.cc
          joined_methods.cc measurement.cc method_build.cc
          quantization.cc registry.cc remedies.cc stage_check.cc target_calls.cc
  USES paddock_data paddock_fourier paddock_layout paddock_quantize
       paddock_onnx_frontend paddock_pt2 paddock_tflite paddock_tosa_frontend
       paddock_cortex_m paddock_ethos_u paddock_portable_backend paddock_tosa_backend paddock_vgf)
