paddock_library(paddock_backend
  SOURCES dataflow.cc link.cc shortfalls.cc
  USES paddock_memory)

add_subdirectory(cortex_m)
add_subdirectory(delegates)
add_subdirectory(ethos_u)
add_subdirectory(portable)
add_subdirectory(tosa)
add_subdirectory(vgf)
