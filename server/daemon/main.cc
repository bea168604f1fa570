#include <algorithm>
#include <array>
#include <cstdio>
#include <iterator>
#include <span>
#include <sstream>
#include <thread>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/support/error.h"
#include "core/support/process.h"
#include "core/support/size.h"
#include "core/support/text.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/program.h"
#include "server/daemon/daemon.h"
#include "server/process/sandbox.h"
#include "server/steps/step_main.h"
#include "server/store/backup.h"

namespace paddock::server {
namespace {

constexpr std::string_view kDefaultDataFolder = "paddock-data";
constexpr double kSecondsPerDay = 24 * 60 * 60;
#ifdef PADDOCK_ASAN
constexpr auto kDefaultMemoryLimit = "0";  // The sanitizer reserves terabytes.
#else
constexpr auto kDefaultMemoryLimit = "8GiB";
#endif

struct Flags {
  NetworkFlags network;
  std::optional<std::string> data;
  std::string database;
  std::string blobs;
  std::string s3_endpoint;
  std::string s3_region = "us-east-1";
  double retention = 90;
  std::string project_quota = "100GiB";
  bool is_private = false;
  int workers = 1;
  int compilers = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
  double compile_time_limit = 600;
  std::string compile_memory_limit = kDefaultMemoryLimit;
  double run_time_limit = 600;
  double worker_wait = 15;
  double lease = 10;
  std::uint32_t attempts = 3;
  std::string max_upload = "2GiB";
  std::uint32_t max_jobs = 10'000;
  std::uint32_t max_jobs_per_token = 1000;
  double drain_time = 25;
  std::string log_format = "text";
  std::string backup_folder;
};

// CLI11 reads a whole number only in digits, and not as 1e4 or 4.0. Returns what is wrong with it.
std::string in_digits(std::string& text) {
  try {
    text = std::to_string(parse_count(text, "its value"));
    return {};
  } catch (const Error& error) {
    return error.cause();
  }
}

void declare(CLI::App& app, Flags& flags) {
  app.option_defaults()->always_capture_default();
  const auto add = [&]<typename T>(const char* name, T& value, const char* type, const char* help) {
    CLI::Option* option = app.add_option(name, value, help)->type_name(type);
    if constexpr (std::is_integral_v<T>) option->transform(CLI::Validator(in_digits, ""));
    return option;
  };
  const auto seconds = CLI::Range(0.001, 1e6).description("");

  NetworkFlags& network = flags.network;
  add("--listen", network.listen, "HOST:PORT", "Serve gRPC here; port 0 is any");
  add("--http", network.http, "HOST:PORT", "The dashboard, JSON and metrics, or 'off'");
  add("--tls-cert", network.tls_cert, "FILE", "Serve both with TLS, under this PEM certificate");
  add("--tls-key", network.tls_key, "FILE", "Its private key");
  app.add_flag("--behind-tls-proxy", network.behind_tls_proxy,
               "Serve a network in clear, because a proxy does the TLS");
  auto* tokens = add("--admin-token-file", network.admin_token_file, "FILE",
                     "Require tokens; this holds the first admin's, and is created if missing");
  add("--worker-token-file", network.worker_token_file, "FILE", "Likewise, a worker's");
  add("--viewer-token-file", network.viewer_token_file, "FILE", "Likewise, a viewer's");
  add("--dashboard-url", network.dashboard_url, "URL", "Where people open the dashboard");
  add("--allow-host", network.allowed_hosts, "NAME", "A further name that HTTP answers to")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->default_str("");
  add("--client-time-limit", network.client_time_limit, "SECONDS",
      "Drop a client that stalls for so long")
      ->check(CLI::Range(0.1, 1e6).description(""));
  add("--data", flags.data, "DIR", "Keep jobs, blobs and the cache here")
      ->default_str(std::string(kDefaultDataFolder));
  add("--database", flags.database, "URL", "Keep jobs in postgresql://..., with other daemons");
  auto* blobs = add("--blobs", flags.blobs, "URL", "Keep blobs in s3://BUCKET/PREFIX");
  add("--s3-endpoint", flags.s3_endpoint, "URL", "An S3 server other than Amazon's")->needs(blobs);
  add("--s3-region", flags.s3_region, "NAME", "The bucket's region")->needs(blobs);
  add("--retention", flags.retention, "DAYS", "Delete older jobs, but no baseline; 0 deletes none")
      ->check(CLI::Range(0.0, 36500.0).description(""));
  add("--project-quota", flags.project_quota, "SIZE",
      "What a project may store, unless it has its own quota; 0 is no limit");
  app.add_flag("--private", flags.is_private,
               "Serve one caller on any free port, keep nothing, and stop when input ends");
  add("--workers", flags.workers, "N", "Runs at once on each of this machine's emulators")
      ->check(CLI::Range(0, 256).description(""));
  add("--compilers", flags.compilers, "N", "Compiles at once")
      ->check(CLI::Range(1, 256).description(""));
  add("--compile-time-limit", flags.compile_time_limit, "SECONDS",
      "For one compile with its host evaluation")
      ->check(seconds);
  add("--compile-memory-limit", flags.compile_memory_limit, "SIZE", "Likewise; 0 is no limit");
  add("--run-time-limit", flags.run_time_limit, "SECONDS", "For one run on a target")
      ->check(seconds);
  add("--worker-wait", flags.worker_wait, "SECONDS", "Fail a run that no worker serves for so long")
      ->check(seconds);
  add("--lease", flags.lease, "SECONDS", "A worker that is silent for so long has lost its job")
      ->check(CLI::Range(0.5, 1e6).description(""));
  add("--attempts", flags.attempts, "N", "Tries of a run that workers keep losing")
      ->check(CLI::Range(1, 100).description(""));
  add("--max-upload", flags.max_upload, "SIZE", "The largest file that is taken");
  const auto jobs = CLI::Range(1, 1'000'000).description("");
  add("--max-jobs", flags.max_jobs, "N", "Unfinished jobs, beyond which submits are refused")
      ->check(jobs);
  add("--max-jobs-per-token", flags.max_jobs_per_token, "N",
      "Likewise, unless it has its own quota")
      ->check(jobs)
      ->needs(tokens);
  add("--drain-time", flags.drain_time, "SECONDS", "After SIGTERM, for started work to end")
      ->check(CLI::Range(0.0, 1e6).description(""));
  add("--log-format", flags.log_format, "FORMAT", "Of the lines on standard error")
      ->check(CLI::IsMember({"text", "json"}));
  app.set_version_flag("--version", program_version());

  app.require_subcommand(0, 1)->fallthrough();
  app.add_subcommand("backup", "Copy the service, which may be running, to a new folder")
      ->add_option("FOLDER", flags.backup_folder)
      ->required();
  app.add_subcommand("restore", "Fill a new service from a backup")
      ->add_option("FOLDER", flags.backup_folder)
      ->required();
}

// --some-flag is PADDOCKD_SOME_FLAG.
std::string variable_of(const std::string& flag) {
  std::string name = "PADDOCKD_" + flag;
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return c == '-' ? '_' : std::toupper(c); });
  return name;
}

std::string environment_value(const std::string& flag) {
  return environment(variable_of(flag).c_str());
}

// CLI11 would let the file win over the environment.
class SettingsFile final : public CLI::ConfigTOML {
 public:
  std::vector<CLI::ConfigItem> from_config(std::istream& file) const override {
    std::istringstream text(
        decode_text(std::string(std::istreambuf_iterator(file), {}), "the --config file"));
    std::vector<CLI::ConfigItem> items = CLI::ConfigTOML::from_config(text);
    std::erase_if(
        items, [](const CLI::ConfigItem& item) { return !environment_value(item.name).empty(); });
    return items;
  }
};

void use_config_file_and_environment(CLI::App& app) {
  const std::string file = environment_value("config");  // It is read before any other variable.
  app.set_config("--config", file, "Read settings from lines such as: workers = 4", !file.empty())
      ->type_name("FILE");
  app.config_formatter(std::make_shared<SettingsFile>())->allow_config_extras(false);
  for (CLI::Option* option : app.get_options()) {
    const std::string& flag = option->get_lnames().at(0);
    if (flag != "help" && flag != "version" && flag != "private")
      option->envname(variable_of(flag));
  }
}

// A private daemon chooses its own address, secret and storage.
void refuse_flags_of_a_service(const CLI::App& app) {
  constexpr auto kOwnFlags = std::to_array<std::string_view>(
      {"--private", "--workers", "--compilers", "--compile-time-limit", "--compile-memory-limit",
       "--run-time-limit", "--worker-wait", "--lease", "--attempts", "--max-upload", "--max-jobs",
       "--log-format"});
  for (const CLI::Option* option : app.parse_order()) {
    if (std::ranges::count(kOwnFlags, option->get_name()) > 0) continue;
    throw bad_input("{} has no effect on a private daemon", option->get_name())
        .remedy("Leave it out, or leave out --private.");
  }
}

// A daemon whose state is all on servers needs no folder of its own.
StorageSettings storage_settings(const Flags& flags) {
  if (flags.data == "") throw bad_input("--data needs the name of a folder");
  StorageSettings storage{.folder = flags.data, .postgres_url = flags.database};
  if (!flags.is_private) storage.project_quota = parse_size(flags.project_quota, "--project-quota");
  if (!flags.blobs.empty()) {
    storage.bucket = parse_bucket(flags.blobs, flags.s3_endpoint, flags.s3_region);
  }
  const bool needs_folder = !flags.is_private && !(storage.is_shared() && storage.bucket);
  if (needs_folder && !storage.folder) storage.folder = kDefaultDataFolder;
  return storage;
}

SchedulerSettings scheduler_settings(const Flags& flags, const StorageSettings& storage) {
  // A private daemon has only its own worker, with QEMU and the NPU emulator in each slot.
  std::optional<std::size_t> all_devices;
  if (flags.is_private) all_devices = std::max(2 * flags.workers, 1);
  return {.farm = {.lease_duration = from_seconds(flags.lease),
                   .run_time_limit = from_seconds(flags.run_time_limit),
                   .give_up_after = from_seconds(flags.worker_wait),
                   .max_attempts = flags.attempts,
                   .all_devices = all_devices},
          .steps = {.slots = static_cast<std::size_t>(flags.compilers), .bucket = storage.bucket},
          .max_unfinished_jobs = flags.max_jobs,
          .max_unfinished_jobs_per_token = flags.max_jobs_per_token,
          .alone = !storage.is_shared()};
}

DaemonOptions interpret(const Flags& flags) {
  const StorageSettings storage = storage_settings(flags);
  DaemonOptions options{
      .network = flags.is_private ? private_network_settings() : interpret(flags.network),
      .is_private = flags.is_private,
      .storage = storage,
      .scheduler = scheduler_settings(flags, storage),
      .workers = static_cast<std::size_t>(flags.workers),
      .compile_time_limit = from_seconds(flags.compile_time_limit),
      .drain_time = from_seconds(flags.drain_time),
      .max_upload_bytes = parse_size(flags.max_upload, "--max-upload")};
  if (const auto bytes = parse_size(flags.compile_memory_limit, "--compile-memory-limit")) {
    options.compile_memory_limit = bytes;
  }
  if (!flags.is_private && flags.retention > 0) {
    options.retention = from_seconds(flags.retention * kSecondsPerDay);
  }
  return options;
}

void hide_secrets(const CLI::App& app, const Flags& flags) {
  const NetworkFlags& network = flags.network;
  for (const std::string& path : {network.tls_key, network.admin_token_file,
                                  network.worker_token_file, network.viewer_token_file}) {
    hide_from_sandboxes(path);
  }
  hide_from_sandboxes(storage_settings(flags).folder.value_or(""));
  if (const CLI::Option* config = app.get_config_ptr())
    hide_from_sandboxes(config->as<std::string>());
}

// Returns the exit status.
int announce(const Copied& copied) {
  fmt::print("copied {} job{} and {} blob{}\n", copied.jobs, copied.jobs == 1 ? "" : "s",
             copied.blobs, copied.blobs == 1 ? "" : "s");
  if (copied.lost_blobs == 0) return 0;
  log::error("the copy lacks {} of its jobs' files, and is otherwise whole", copied.lost_blobs);
  return 1;
}

int daemon_main(int argc, char** argv) {
  CLI::App app("Paddock's service: compiles models, and hands them to workers to run.", "paddockd");
  Flags flags;
  declare(app, flags);
  // A private daemon must not join the service that its user's environment describes.
  if (std::ranges::count(std::span(argv, argc), std::string_view("--private")) == 0) {
    use_config_file_and_environment(app);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsageStatus;
  }
  log::start("paddockd", flags.is_private ? log::Level::Error : log::Level::Info,
             flags.log_format == "json" ? log::Format::Json : log::Format::Text);
  if (flags.is_private) refuse_flags_of_a_service(app);
  if (app.got_subcommand("backup"))
    return announce(back_up(storage_settings(flags), flags.backup_folder));
  if (app.got_subcommand("restore"))
    return announce(restore(flags.backup_folder, storage_settings(flags)));
  hide_secrets(app, flags);
  run_daemon(interpret(flags));
  return 0;
}

}  // namespace
}  // namespace paddock::server

int main(int argc, char** argv) {
  using namespace paddock::server;
  if (argc == 2 && argv[1] == kStepArgument) return step_main();
  return run_program("paddockd", [&] { return daemon_main(argc, argv); });
}
