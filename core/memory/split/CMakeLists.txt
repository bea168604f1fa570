paddock_library(paddock_split
  SOURCES chain.cc footprint.cc network.cc prices.cc search.cc stage.cc validate.cc workspace.cc
  USES paddock_custom paddock_memory paddock_tosa)
