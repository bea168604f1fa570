# clang and lld, with the headers and libraries of the GNU toolchain.
include(${CMAKE_CURRENT_LIST_DIR}/gcc.cmake)

set(core -mcpu=${PADDOCK_CPU} -mfloat-abi=${PADDOCK_FLOAT_ABI})

# The folders that GCC searches for headers, less those of its own intrinsics.
execute_process(COMMAND arm-none-eabi-g++ ${core} -xc++ -E -v /dev/null
                OUTPUT_QUIET ERROR_VARIABLE report COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n /[^ \n]*/arm-none-eabi/include[^ \n]*" folders "${report}")
list(TRANSFORM folders REPLACE "^\n " "-idirafter ")
list(JOIN folders " " cxx_headers)
list(GET folders -1 c_headers)

set(libraries "")
foreach(question -print-file-name=libc.a -print-libgcc-file-name)
  execute_process(COMMAND arm-none-eabi-gcc ${core} ${question} OUTPUT_VARIABLE library)
  cmake_path(GET library PARENT_PATH folder)
  string(APPEND libraries " -L${folder}")
endforeach()

find_program(CLANG NAMES clang-19 clang REQUIRED)
set(CMAKE_C_COMPILER ${CLANG})
set(CMAKE_CXX_COMPILER ${CLANG})
set(flags "--target=arm-none-eabi ${CMAKE_C_FLAGS_INIT} -fshort-enums -nostdlibinc")
set(CMAKE_C_FLAGS_INIT "${flags} ${c_headers}")
set(CMAKE_CXX_FLAGS_INIT "${flags} ${cxx_headers}")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -Wno-unused-command-line-argument${libraries}")
