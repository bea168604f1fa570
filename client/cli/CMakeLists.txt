find_package(CLI11 REQUIRED)
pkg_check_modules(tomlplusplus REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus)

set(ci_systems_file ${PROJECT_SOURCE_DIR}/client/ci_systems.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ci_systems_file})
file(READ ${ci_systems_file} ci_systems)
file(CONFIGURE OUTPUT ci_systems_json.h @ONLY
  CONTENT "inline constexpr const char* kCiSystemsJson = R\"(@ci_systems@)\";\n")

# Flags and files in, and text out: all that needs neither a daemon nor CLI11.
paddock_library(paddock_cli
  SOURCES accuracy_text.cc boards.cc change_text.cc command.cc completion.cc figures.cc job_flags.cc
          job_specs.cc option_values.cc job_requests.cc overview.cc progress.cc project_file.cc report_text.cc cycles_text.cc
          checkout.cc flag_scopes.cc git.cc result_folder.cc table.cc terminal.cc verdict_text.cc
          methods_text.cc
          schedules_text.cc exports/csv.cc exports/junit.cc exports/markdown.cc exports/trace.cc
  USES paddock_options paddock_reports paddock_sha256 paddock_target PkgConfig::tomlplusplus
       nlohmann_json::nlohmann_json)
target_include_directories(paddock_cli SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

paddock_library(paddock_command_line
  SOURCES command_line.cc
  USES paddock_cli CLI11::CLI11)
target_compile_definitions(paddock_command_line PUBLIC PADDOCK_VERSION="${PROJECT_VERSION}")

paddock_program(paddock
  SOURCES batch.cc connection.cc interrupt.cc jobs.cc main.cc out_folder.cc
          plan_table.cc replan.cc
          commands/doctor_command.cc commands/history_commands.cc commands/list_commands.cc
          commands/plan_command.cc commands/report_commands.cc commands/run_commands.cc
          commands/project_command.cc commands/token_command.cc
  USES paddock_command_line paddock_client paddock_arrays paddock_solver paddock_onnx paddock_pte)
# Nothing here is hot, and CLI11 and protobuf's headers are slow to optimise.
foreach(target paddock paddock_cli paddock_command_line)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()
