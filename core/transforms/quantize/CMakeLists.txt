paddock_library(paddock_quantize
  SOURCES activations.cc attempt.cc bounds.cc calibrate.cc candidates.cc channel_ranges.cc
          channels.cc cost.cc detours.cc effects.cc equalize.cc float_model.cc functions.cc gains.cc
          handovers.cc histogram.cc indices.cc insert.cc int4.cc islands.cc measure.cc operations.cc
          plan.cc postprocessing.cc prepare.cc quantize.cc remedies.cc rescale_channels.cc
          rounding.cc samples.cc scales.cc search.cc sensitive.cc trial.cc weights.cc
  USES paddock_accuracy paddock_decompose paddock_fold paddock_lower paddock_simplify)
# GCC 12 vectorizes loops of unknown length only at -O3.
set_source_files_properties(channel_ranges.cc float_model.cc histogram.cc weights.cc
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_compile_options(paddock_quantize PRIVATE -fopenmp-simd)
