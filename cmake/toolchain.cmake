# Compiler settings for everything that runs on the host.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initializers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # In GCC 12 these misfire: inside std::string (bug 105329), inside std::vector, and in unity
  # builds, whose sources it takes for headers.
  add_compile_options(-Wno-restrict -Wno-free-nonheap-object -Wno-subobject-linkage)
endif()
# Float results must not depend on whether the host has a fused multiply-add.
add_compile_options(-ffp-contract=off)

# Paths relative to the checkout let every clone share one cache.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
