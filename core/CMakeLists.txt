set(PADDOCK_CORES_FILE ${CMAKE_CURRENT_SOURCE_DIR}/target/cores.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PADDOCK_CORES_FILE})
file(READ ${PADDOCK_CORES_FILE} PADDOCK_CORES)

# Only the compiler is fuzzed, and only it is too slow under sanitizers without optimisation.
if(PADDOCK_FUZZ)
  add_compile_options(-O1 -fsanitize=fuzzer-no-link)
endif()

# What the command line needs too.
foreach(folder support ir target data memory/solver memory/schedule formats/onnx formats/pte)
  add_subdirectory(${folder})
endforeach()
if(PADDOCK_CLIENT_ONLY)
  return()
endif()

foreach(folder runtime npu timing eval accuracy memory/split transforms formats/elf formats/tflite
               formats/tosa frontends backends pipeline runner)
  add_subdirectory(${folder})
endforeach()
