# The GNU toolchain for Arm, with its newlib.
include(${CMAKE_CURRENT_LIST_DIR}/../bundle.cmake)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_C_FLAGS_INIT "-mcpu=${PADDOCK_CPU} -mfloat-abi=${PADDOCK_FLOAT_ABI}")
set(CMAKE_CXX_FLAGS_INIT ${CMAKE_C_FLAGS_INIT})
set(CMAKE_C_STANDARD_LIBRARIES "-Wl,--start-group -lc -lrdimon -lgcc -Wl,--end-group")
set(CMAKE_CXX_STANDARD_LIBRARIES ${CMAKE_C_STANDARD_LIBRARIES})
