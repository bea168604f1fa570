paddock_library(paddock_cortex_m
  SOURCES attention.cc backend.cc choice.cc convolution.cc elementwise.cc fences.cc filters.cc
          dynamic_linear.cc formula.cc fourier.cc fusion.cc gates.cc image.cc int4_weights.cc
          link.cc link_payloads.cc lookup.cc matmul.cc movement.cc operations.cc payload_blocks.cc
          payload_writer.cc planned_program.cc product.cc quantized.cc reduction.cc
          scaled_weights.cc select.cc selection.cc signal.cc softmax.cc strip_task.cc terms.cc
          unplanned_program.cc view.cc walk.cc window.cc bundle/bundle.cc bundle/model_source.cc
          bundle/runtime_files.cc
          codegen/adder.cc codegen/assembler.cc codegen/baseline_tiles.cc codegen/candidates.cc
          codegen/dsp_tile.cc codegen/dsp_tiles.cc codegen/effort.cc codegen/generator.cc
          codegen/helium_tiles.cc codegen/loader.cc codegen/packing.cc codegen/row.cc
          codegen/schedule.cc codegen/strips.cc codegen/tile.cc codegen/winograd_tile.cc
          split/estimates.cc split/scheduler.cc split/split_program.cc split/tile_code.cc
  USES paddock_backend paddock_eval paddock_payload paddock_pte paddock_simplify paddock_split
       paddock_timing)
