foreach(folder
    accuracy backends/cortex_m backends/ethos_u backends/tosa data eval formats/pte formats/tosa
    frontends/pt2 ir ir/tosa memory/schedule memory/solver npu pipeline runner support target transforms
    timing transforms/fold transforms/lower transforms/quantize backends/cortex_m/split
    transforms/fourier)
  add_subdirectory(${folder})
endforeach()
