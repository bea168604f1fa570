paddock_library(paddock_ir
  SOURCES attributes.cc graph.cc origin.cc parse.cc print.cc rewrite.cc signature.cc tensor.cc
          type.cc verify.cc
  USES paddock_support)

# The operator sets.
if(NOT PADDOCK_CLIENT_ONLY)
  add_subdirectory(aten)
  add_subdirectory(control)
  add_subdirectory(custom)
  add_subdirectory(portable)
  add_subdirectory(tosa)
endif()
