add_subdirectory(qemu)

paddock_library(paddock_drivers
  SOURCES firmware_job.cc npu_driver.cc qemu_driver.cc worker_file.cc
          hardware/board_driver.cc hardware/flash.cc hardware/fvp_driver.cc hardware/gdb.cc
          hardware/image.cc hardware/probe.cc hardware/programs.cc hardware/runner.cc
          hardware/runner_log.cc hardware/semihosting.cc
  USES paddock_messages paddock_pte paddock_qemu paddock_runner nlohmann_json::nlohmann_json)

# The worker's loop, without gRPC or any driver.
paddock_library(paddock_slot
  SOURCES method_runs.cc slot.cc
  USES paddock_messages Threads::Threads)

paddock_program(paddock-worker
  SOURCES daemon_client.cc main.cc
  USES paddock_drivers paddock_slot paddock_worker_grpc CLI11::CLI11)
