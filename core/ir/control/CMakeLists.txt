paddock_library(paddock_control
  SOURCES blocks.cc build.cc ops.cc
  USES paddock_aten)
