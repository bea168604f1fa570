paddock_library(paddock_eval
  SOURCES aten/aten.cc aten/elementwise.cc aten/movement.cc aten/reductions.cc aten/windows.cc
          block_scales.cc compute.cc decisive.cc dense.cc encode.cc equivalence.cc evaluator.cc
          loops.cc rounding.cc schedule.cc tolerance.cc
          custom/custom.cc custom/dynamic.cc custom/fourier.cc custom/fourier_plan.cc
          custom/selection.cc custom/signal.cc
  USES paddock_aten paddock_control paddock_custom paddock_fast_kernels paddock_reference
       paddock_signal paddock_tosa)

paddock_library(paddock_fast_kernels
  SOURCES fast/binary.cc fast/convolution.cc fast/fast.cc fast/pooling.cc fast/unary.cc
  USES paddock_reference)

# GCC 12 vectorizes loops of unknown length only at -O3, choices between floats only if those may
# not trap, and no loop that it has jammed into another. No result changes.
foreach(library paddock_eval paddock_fast_kernels)
  target_compile_options(${library}
    PRIVATE $<$<CONFIG:Release>:-O3> -fno-trapping-math -fopenmp-simd
            $<$<CXX_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam>)
endforeach()
