# A model that Paddock compiled, and its runtime. In a firmware project:
#
#   add_subdirectory(path/to/this/folder)
#   target_link_libraries(firmware PRIVATE paddock_model)
cmake_minimum_required(VERSION 3.20)
project(paddock_bundle C)
include(bundle.cmake)

option(PADDOCK_FROM_SOURCE "Compile the runtime, in place of the library that was profiled" OFF)
option(PADDOCK_EXECUTORCH "Add the ExecuTorch delegate, as the target paddock_backend" OFF)
option(PADDOCK_ALL_KERNELS "Give the delegate every kernel of the library" OFF)
if(NOT PADDOCK_NAME)
  set(PADDOCK_NAME paddock_model)  # Of the target, and of the model in C.
endif()

set(runtime ${PADDOCK_NAME}_runtime)
if(PADDOCK_FROM_SOURCE)
  enable_language(CXX)
  add_library(${runtime} STATIC ${PADDOCK_SOURCES})
  target_include_directories(${runtime} PRIVATE src)
  target_compile_features(${runtime} PRIVATE cxx_std_23)
  # With fused multiply-adds, float results would differ from those that were checked.
  target_compile_options(${runtime} PRIVATE
    -O2 -ffp-contract=off -fomit-frame-pointer -fno-exceptions -fno-rtti
    -ffunction-sections -fdata-sections)
  # Helium's float instructions flush subnormals to zero, which the reference kernels must not.
  if(PADDOCK_ISA STREQUAL "helium" AND NOT PADDOCK_CPU MATCHES "nofp" AND CMAKE_CROSSCOMPILING)
    list(FILTER PADDOCK_SOURCES INCLUDE REGEX "/reference/")
    set_source_files_properties(${PADDOCK_SOURCES} PROPERTIES
      COMPILE_OPTIONS -mcpu=cortex-m55+nomve.fp)
  endif()
else()
  add_library(${runtime} STATIC IMPORTED GLOBAL)
  set_target_properties(${runtime} PROPERTIES
    IMPORTED_LOCATION ${CMAKE_CURRENT_SOURCE_DIR}/lib/libpaddock.a)
endif()
target_include_directories(${runtime} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_link_libraries(${runtime} INTERFACE m)
target_link_options(${runtime} INTERFACE LINKER:--gc-sections)

add_library(${PADDOCK_NAME} STATIC EXCLUDE_FROM_ALL model.c)
target_compile_definitions(${PADDOCK_NAME} PRIVATE paddock_model=${PADDOCK_NAME})
target_link_libraries(${PADDOCK_NAME} PUBLIC ${runtime})

# An object library, since a linker would leave an archive's unreferenced registration out.
if(PADDOCK_EXECUTORCH AND NOT TARGET paddock_backend)
  if(PADDOCK_ALL_KERNELS AND PADDOCK_FROM_SOURCE)
    message(FATAL_ERROR "The sources hold only this model's kernels. The library has them all.")
  endif()
  enable_language(CXX)
  add_library(paddock_backend OBJECT executorch/paddock_backend.cc)
  target_include_directories(paddock_backend PRIVATE . src)
  target_compile_features(paddock_backend PRIVATE cxx_std_20)
  target_compile_definitions(paddock_backend PRIVATE
    $<$<BOOL:${PADDOCK_ALL_KERNELS}>:PADDOCK_ALL_KERNELS>)
  target_link_libraries(paddock_backend PUBLIC ${runtime} $<TARGET_NAME_IF_EXISTS:executorch_core>)
endif()
