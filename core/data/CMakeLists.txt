paddock_library(paddock_arrays
  SOURCES arrays.cc method_arrays.cc npz.cc sample_folder.cc
  USES paddock_ir)
if(PADDOCK_CLIENT_ONLY)
  return()
endif()

paddock_library(paddock_data
  SOURCES bulk.cc calls.cc method_calls.cc methods.cc seeded.cc
  USES paddock_arrays paddock_eval)
