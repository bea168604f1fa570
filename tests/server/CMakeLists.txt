# The queue, the pools and the store. It has no gRPC, so that ThreadSanitizer can run it.
paddock_test(service_test
  SOURCES baseline_test.cc farm_test.cc pool_test.cc quota_test.cc scheduler_test.cc
          service_test.cc store_test.cc
  USES paddock_jobs)

paddock_test(server_test
  SOURCES isolation_test.cc rules_test.cc slot_test.cc worker_file_test.cc
  USES paddock_drivers paddock_isolation paddock_slot)

add_subdirectory(worker/hardware)
add_subdirectory(worker/qemu)
