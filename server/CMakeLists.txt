find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

# From the lowest layer up; scripts/check_layers.py has the order of the folders.

paddock_library(paddock_server_common
  SOURCES common/ids.cc common/log.cc common/program.cc common/refusal.cc
  USES paddock_sha256 nlohmann_json::nlohmann_json spdlog::spdlog)
target_compile_definitions(paddock_server_common PRIVATE PADDOCK_VERSION="${PROJECT_VERSION}")
# A program's build id is its version in the cache's keys.
target_link_options(paddock_server_common INTERFACE LINKER:--build-id=sha1)

paddock_library(paddock_messages
  SOURCES common/messages.cc
  USES paddock_server_common paddock_worker_proto Boost::headers)

paddock_library(paddock_process
  SOURCES process/call_filter.cc process/child.cc process/confinement.cc process/event_loop.cc
          process/landlock.cc process/pool.cc process/program_files.cc process/sandbox.cc
          process/session.cc process/version.cc
  USES paddock_server_common Boost::headers Threads::Threads)

# The daemon.

paddock_proto_library(paddock_records
  PROTOS store/records
  USES paddock_worker_proto)
paddock_library(paddock_store
  SOURCES store/backup.cc store/blobs.cc store/database.cc store/files.cc store/folder_blob_store.cc
          store/postgres.cc store/project_blobs.cc store/queue.cc store/quotas.cc
          store/retention.cc store/s3_blob_store.cc store/schema.cc store/signals.cc store/sqlite.cc
          store/storage.cc store/unnamed_blobs.cc
  USES paddock_records paddock_server_common Boost::headers CURL::libcurl PkgConfig::libpq
       SQLite::SQLite3 Threads::Threads)

# All of the daemon that needs neither gRPC nor the compiler.
paddock_library(paddock_jobs
  SOURCES access/call_rate.cc api/catalog.cc farm/devices.cc farm/leases.cc
          history/baseline.cc history/branch_results.cc history/commit_order.cc history/listing.cc
          jobs/cache.cc jobs/job_records.cc jobs/metrics.cc jobs/state.cc jobs/step_protocol.cc
          jobs/tools.cc jobs/verdicts.cc jobs/workflow.cc
          scheduler/request_checks.cc scheduler/run_dispatcher.cc scheduler/scheduler.cc
          scheduler/step_runner.cc
  USES paddock_ir paddock_messages paddock_options paddock_process paddock_reports paddock_store
       paddock_target PkgConfig::prometheus)

paddock_library(paddock_isolation
  SOURCES steps/isolation.cc steps/lent_blobs.cc
  USES paddock_jobs)

paddock_library(paddock_steps
  SOURCES steps/accuracy.cc steps/calls.cc steps/finished_pte.cc steps/options.cc steps/path.cc steps/profile.cc steps/report.cc
          steps/methods.cc steps/misfit.cc steps/step_main.cc steps/steps.cc
  USES paddock_isolation paddock_pipeline paddock_program_image paddock_runner)

find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
paddock_program(paddockd
  SOURCES access/caller.cc access/certificate.cc access/identity.cc access/tokens.cc
          api/grpc_credentials.cc api/grpc_server.cc api/service.cc api/status.cc api/transfers.cc
          api/watchdog.cc
          daemon/address.cc daemon/daemon.cc daemon/listeners.cc daemon/local_worker.cc
          daemon/main.cc daemon/network_settings.cc
          http/compression.cc http/dashboard.cc http/host_policy.cc http/http_server.cc
          http/json_api.cc http/routes.cc
  USES paddock_steps paddock_worker_grpc CLI11::CLI11 OpenSSL::SSL ${GRPC_REFLECTION})
add_dependencies(paddockd paddock_runtime_files)

# Where the daemon looks for Arm's tools, which `make tools` installs in the checkout.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/paddock)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/.venv ${PROJECT_BINARY_DIR}/lib/paddock/venv SYMBOLIC)

add_subdirectory(worker)
