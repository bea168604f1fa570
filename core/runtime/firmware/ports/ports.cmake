# A port is the firmware for one board: NAME.ld has its memory map, CHIP.cc its start-up, and
# NAME.json a worker file. It links the objects that its core's build has anyway.

set(PADDOCK_PORTS ${CMAKE_CURRENT_LIST_DIR})
set(PADDOCK_SECTIONS ${CMAKE_CURRENT_SOURCE_DIR}/sections.ld)

function(paddock_link_port elf name object build)
  set(scripts ${PADDOCK_PORTS}/${name}.ld ${PADDOCK_PORTS}/port.ld ${PADDOCK_SECTIONS})
  list(TRANSFORM scripts PREPEND --script= OUTPUT_VARIABLE script_flags)
  add_custom_command(OUTPUT ${elf}
    COMMAND ${FIRMWARE_LINKER} --gc-sections --strip-debug ${script_flags} ${object}
            ${${build}_objects} ${${build}_libraries} -o ${elf}
    DEPENDS ${object} ${${build}_objects} ${scripts}
    COMMENT "Linking the ${build} firmware of ${name}")
endfunction()

function(paddock_port name build chip)
  set(source ${PADDOCK_PORTS}/${chip}.cc)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/port_${name}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${FIRMWARE_CXX} ${${build}_flags}
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building the start-up of ${name}")

  paddock_link_port(${folder}/${name}.elf ${name} ${object} ${build})
  configure_file(${PADDOCK_PORTS}/${name}.json ${folder}/../boards/${name}.json COPYONLY)
  set(products ${products} ${folder}/${name}.elf PARENT_SCOPE)

  # Renode lacks most of Helium, so `make ports` runs this start-up with the DSP kernels.
  if(build STREQUAL helium)
    set(twin ${PROJECT_BINARY_DIR}/${name}-dsp.elf)
    paddock_link_port(${twin} ${name} ${object} dsp)
    set(twins ${twins} ${twin} PARENT_SCOPE)
  endif()
endfunction()

paddock_port(nucleo-g0b1re baseline stm32g0b1)
paddock_port(pico baseline rp2040)
paddock_port(nrf52840-dk dsp nrf52840)
paddock_port(nucleo-l4r5zi dsp stm32l4r5)
paddock_port(pico-2 dsp rp2350)
paddock_port(nrf5340-dk dsp nrf5340)
paddock_port(nucleo-u575zi-q dsp stm32u575)
paddock_port(nucleo-f746zg dsp-m7 stm32f746)
paddock_port(nucleo-h743zi dsp-m7 stm32h743)
paddock_port(nucleo-h7a3zi-q dsp-m7 stm32h7a3)
paddock_port(alif-e8 helium alif_e8)
paddock_port(ek-ra8m1 helium ra8)
paddock_port(ek-ra8d1 helium ra8)

add_custom_target(ports_without_helium DEPENDS ${twins})
