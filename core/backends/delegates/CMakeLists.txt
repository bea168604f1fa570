paddock_library(paddock_delegates
  SOURCES assemble.cc compile_specs.cc control_flow.cc conversions.cc link.cc method_builder.cc
    partition.cc tool.cc
  USES paddock_eval paddock_backend paddock_custom paddock_portable paddock_pte paddock_tosa_file)
