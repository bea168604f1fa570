paddock_library(paddock_cortex_m
  SOURCES backend.cc bundle/bundle.cc bundle/model_source.cc bundle/runtime_files.cc convolution.cc
          elementwise.cc filters.cc formula.cc fusion.cc image.cc lookup.cc matmul.cc movement.cc
          operations.cc payload_writer.cc quantized.cc reduction.cc select.cc unplanned_program.cc
          view.cc window.cc
          int4_weights.cc scaled_weights.cc strip_task.cc
  USES paddock_backend paddock_eval paddock_payload paddock_pte paddock_simplify paddock_split)
target_sources(paddock_cortex_m PRIVATE
  planned_program.cc split/estimates.cc split/scheduler.cc split/split_program.cc
  split/tile_code.cc)
target_sources(paddock_cortex_m PRIVATE attention.cc gates.cc product.cc softmax.cc terms.cc walk.cc)
target_sources(paddock_cortex_m PRIVATE
  choice.cc codegen/adder.cc codegen/assembler.cc codegen/baseline_tiles.cc codegen/candidates.cc
  codegen/dsp_tile.cc codegen/dsp_tiles.cc codegen/effort.cc codegen/generator.cc
  codegen/helium_tiles.cc codegen/loader.cc codegen/packing.cc codegen/row.cc codegen/schedule.cc
  codegen/strips.cc codegen/tile.cc codegen/winograd_tile.cc)
target_link_libraries(paddock_cortex_m PUBLIC paddock_timing)
