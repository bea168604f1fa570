# The firmware is cross-compiled with clang, whose Helium code is far shorter than GCC 12's, against
# the GNU toolchain's newlib. CMake has one compiler for each language, hence the custom commands.

find_program(FIRMWARE_CXX clang++-19 REQUIRED)
find_program(FIRMWARE_LINKER ld.lld-19 REQUIRED)
find_program(FIRMWARE_AR llvm-ar-19 REQUIRED)
find_program(FIRMWARE_OBJCOPY llvm-objcopy-19 REQUIRED)
find_program(ARM_GCC arm-none-eabi-gcc REQUIRED)
find_path(NEWLIB_INCLUDE newlib.h PATHS /usr/include/newlib NO_DEFAULT_PATH REQUIRED)
find_package(Python3 REQUIRED)

set(folder ${PROJECT_BINARY_DIR}/share/paddock/firmware)
set(runtimes ${PROJECT_BINARY_DIR}/share/paddock/runtime)
file(MAKE_DIRECTORY ${folder})

get_target_property(reference_sources paddock_reference SOURCES)
list(TRANSFORM reference_sources PREPEND reference/)
# The firmware links the very library that bundles hold.
set(library_sources ${runtime_sources} ${reference_sources} api/paddock.cc)
set(own_sources all_kernels.cc firmware/board.cc firmware/caches.cc firmware/counters.cc
                firmware/job.cc)

function(ask_arm_gcc variable question)
  execute_process(COMMAND ${ARM_GCC} ${core} ${question} OUTPUT_VARIABLE answer
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} ${answer} PARENT_SCOPE)
endfunction()

function(find_system_libraries variable cpu float_abi)
  set(core -mcpu=${cpu} -mfloat-abi=${float_abi})
  ask_arm_gcc(libc -print-file-name=libc.a)
  ask_arm_gcc(libm -print-file-name=libm.a)
  ask_arm_gcc(libgcc -print-libgcc-file-name)
  set(${variable} ${libm} ${libc} ${libgcc} PARENT_SCOPE)
endfunction()

# Sets `variable` to what cores.json has at a path of keys. An array of strings becomes a list.
function(core_data variable)
  string(JSON value GET ${PADDOCK_CORES} ${ARGN})
  string(REGEX MATCHALL "[^][\", \n]+" value "${value}")
  set(${variable} ${value} PARENT_SCOPE)
endfunction()

# Compiles the sources for one of the builds in cores.json, gathers the files for its bundles, and
# sets ${build}_objects and ${build}_libraries. The manifest has the flash that each of
# `c_libraries` takes.
function(paddock_firmware_objects build c_libraries)
  core_data(cpu builds ${build} cpu)
  core_data(float_abi builds ${build} float_abi)
  # Unrolling would treble the size and the build time of the DSP kernels.
  core_data(build_flags builds ${build} flags)
  # The reference kernels need IEEE floats; reference/arithmetic.h says why.
  core_data(reference_flags builds ${build} reference_flags)
  set(core -mcpu=${cpu} -mfloat-abi=${float_abi})
  ask_arm_gcc(gcc_version -dumpversion)
  ask_arm_gcc(multilib -print-multi-directory)

  set(cxx_include ${NEWLIB_INCLUDE}/c++/${gcc_version})
  set(flags
    --target=arm-none-eabi ${core} -std=c++23 -O2 -Wall -Wextra -Wno-missing-field-initializers
    -fomit-frame-pointer -fshort-enums -ffp-contract=off -fno-exceptions -fno-rtti
    -ffunction-sections -fdata-sections ${build_flags}
    -nostdlibinc -isystem ${cxx_include} -isystem ${cxx_include}/arm-none-eabi/${multilib}
    -idirafter ${NEWLIB_INCLUDE} -I${PROJECT_SOURCE_DIR})

  set(objects)
  set(members)
  set(member_sources)
  foreach(source IN LISTS library_sources own_sources)
    string(MAKE_C_IDENTIFIER ${build}_${source} stem)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.o)
    set(path ${PROJECT_SOURCE_DIR}/core/runtime/${source})
    set(own_flags "")
    if(source IN_LIST reference_sources)
      set(own_flags ${reference_flags})
    endif()
    add_custom_command(OUTPUT ${object}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${FIRMWARE_CXX} ${flags} ${own_flags}
              -MD -MF ${object}.d -c ${path} -o ${object}
      DEPENDS ${path}
      DEPFILE ${object}.d
      COMMENT "Building ${build} firmware object ${source}")
    if(source IN_LIST library_sources)
      list(APPEND members ${object})
      list(APPEND member_sources ${stem}.o=${source})
    else()
      list(APPEND objects ${object})
    endif()
  endforeach()

  set(library ${CMAKE_CURRENT_BINARY_DIR}/libpaddock_${build}.a)
  add_custom_command(OUTPUT ${library}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${library}
    COMMAND ${FIRMWARE_AR} rcsD ${library} ${members}
    # With clang's note on the stack, GNU ld warns of every object that lacks one.
    COMMAND ${FIRMWARE_OBJCOPY} -R .note.GNU-stack -R .llvm_addrsig ${library}
    DEPENDS ${members}
    COMMENT "Archiving the ${build} runtime")

  set(links)
  foreach(each IN LISTS c_libraries)
    find_system_libraries(libraries ${each} ${float_abi})
    list(APPEND links --links ${each} ${libraries})
  endforeach()
  file(GLOB_RECURSE copied CONFIGURE_DEPENDS ../*.h ../bundle/* ../executorch/*)
  list(FILTER copied EXCLUDE REGEX "/runtime/firmware/(ports/)?[^/]*$")
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/gather_runtime.py)
  add_custom_command(OUTPUT ${runtimes}/${build}/manifest.txt
    COMMAND Python3::Interpreter ${script} ${runtimes}/${build} ${library} --sources ${member_sources}
            ${links}
    DEPENDS ${script} ${library} ${copied}
    COMMENT "Gathering the ${build} runtime for bundles")

  find_system_libraries(libraries ${cpu} ${float_abi})
  set(${build}_objects ${objects} ${library} PARENT_SCOPE)
  set(${build}_libraries ${libraries} PARENT_SCOPE)
  set(${build}_flags ${flags} PARENT_SCOPE)
endfunction()

# Links NAME.elf for the machine whose memory maps/MAP.ld describes.
function(paddock_firmware name build map)
  set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/maps/${map}.ld ${CMAKE_CURRENT_SOURCE_DIR}/sections.ld)
  list(TRANSFORM scripts PREPEND --script= OUTPUT_VARIABLE script_flags)
  add_custom_command(OUTPUT ${folder}/${name}.elf
    COMMAND ${FIRMWARE_LINKER} --gc-sections ${script_flags} ${${build}_objects} ${${build}_libraries}
            -o ${folder}/${name}.elf
    DEPENDS ${${build}_objects} ${scripts}
    COMMENT "Linking firmware ${name}.elf")
  set(products ${products} ${folder}/${name}.elf PARENT_SCOPE)
endfunction()

# Each core has a firmware for each of its builds, and the first has the plain name.
string(JSON count LENGTH ${PADDOCK_CORES} cores)
math(EXPR last "${count} - 1")
foreach(row RANGE ${last})
  core_data(own_builds cores ${row} builds)
  core_data(stem cores ${row} firmware)
  list(GET own_builds 0 default)
  foreach(build IN LISTS own_builds)
    set(firmware ${stem}-${build})
    if(build STREQUAL default)
      set(firmware ${stem})
    else()
      list(APPEND variant_files ${folder}/${firmware}.elf ${runtimes}/${build}/manifest.txt)
    endif()
    core_data(${firmware}_board cores ${row} qemu_board)
    set(${firmware}_build ${build})
    list(APPEND firmwares ${firmware})

    # A chip with less than its core's whole FPU links the C library of the build's own core.
    core_data(cpu builds ${build} cpu)
    core_data(c_library cores ${row} c_library)
    core_data(uses_fpu builds ${build} fpu)
    list(APPEND ${build}_c_libraries ${cpu})
    if(uses_fpu)
      list(APPEND ${build}_c_libraries ${c_library})
    endif()
  endforeach()
  list(APPEND builds ${own_builds})
endforeach()
list(REMOVE_DUPLICATES builds)
list(REMOVE_DUPLICATES firmwares)

foreach(build IN LISTS builds)
  list(REMOVE_DUPLICATES ${build}_c_libraries)
  paddock_firmware_objects(${build} "${${build}_c_libraries}")
  list(APPEND manifests ${runtimes}/${build}/manifest.txt)
endforeach()
foreach(firmware IN LISTS firmwares)
  paddock_firmware(${firmware} ${${firmware}_build} ${${firmware}_board})
endforeach()
paddock_firmware(corstone helium corstone)
include(ports/ports.cmake)

# The programs depend on the default builds alone, so that work on a kernel need not wait for all.
list(REMOVE_DUPLICATES variant_files)
list(REMOVE_ITEM manifests ${variant_files})
list(REMOVE_ITEM products ${variant_files})
add_custom_target(paddock_runtime_files ALL DEPENDS ${manifests})
add_custom_target(paddock_firmware ALL DEPENDS ${products})
add_dependencies(paddock_firmware paddock_runtime_files)
add_custom_target(paddock_runtime_variants ALL DEPENDS ${variant_files})
