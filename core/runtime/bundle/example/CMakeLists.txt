# Runs the model on QEMU. Configure with --toolchain gcc.cmake or --toolchain clang.cmake.
cmake_minimum_required(VERSION 3.21)
project(paddock_example C)
include(../bundle.cmake)
add_subdirectory(.. bundle)

set(code "ORIGIN = 0, LENGTH = 512K")
if(PADDOCK_ISA STREQUAL "helium")
  set(machine mps3-an547)
  set(systick_mhz 32)
  set(fast "ORIGIN = 0x21000000, LENGTH = 4M")
  set(ram "ORIGIN = 0x60000000, LENGTH = 512M")
else()
  set(machine mps2-an385)  # A Cortex-M3, which also stands in for the M0+.
  set(systick_mhz 25)
  set(fast "ORIGIN = 0x20000000, LENGTH = 4M")
  set(ram "ORIGIN = 0x21000000, LENGTH = 16M")
  if(PADDOCK_CPU MATCHES "^cortex-m7")
    set(machine mps2-an500)
    set(ram "ORIGIN = 0x60000000, LENGTH = 16M")
  elseif(PADDOCK_ISA STREQUAL "dsp")
    set(machine mps2-an386)
  endif()
endif()
configure_file(memory.ld memory.ld @ONLY)

add_executable(example machine.c main.c)
target_compile_definitions(example PRIVATE SYSTICK_MHZ=${systick_mhz})
target_link_options(example PRIVATE -nostdlib -T ${CMAKE_CURRENT_BINARY_DIR}/memory.ld)
target_link_libraries(example PRIVATE paddock_model)

add_custom_target(run
  COMMAND qemu-system-arm -M ${machine} -nodefaults -display none -semihosting
          -icount shift=7,align=off,sleep=off -kernel $<TARGET_FILE:example>
  USES_TERMINAL)
