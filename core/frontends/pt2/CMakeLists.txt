paddock_library(paddock_pt2
  SOURCES archive.cc complex.cc expression.cc frontend.cc higher_order.cc interpreter.cc memory.cc
          padded_arguments.cc padded_call.cc provenance.cc schema.cc shapes.cc stand_ins.cc
          unknown_operator.cc variable_sizes.cc
  USES paddock_decompose paddock_frontend nlohmann_json::nlohmann_json)
