paddock_library(paddock_pt2
  SOURCES archive.cc expression.cc frontend.cc higher_order.cc interpreter.cc memory.cc
          provenance.cc schema.cc shapes.cc unknown_operator.cc
  USES paddock_decompose paddock_frontend nlohmann_json::nlohmann_json)
