#include <csignal>
#include <optional>
#include <thread>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/support/error.h"
#include "core/support/file.h"
#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/messages.h"
#include "server/common/program.h"
#include "server/process/event_loop.h"
#include "server/process/sandbox.h"
#include "server/worker/slot.h"
#include "server/worker/worker_file.h"
#include "transport/access.h"

namespace paddock::server {
namespace {

struct WorkerFlags {
  std::string server = "127.0.0.1:7420";
  std::optional<std::string> token_file;
  Credentials credentials = credentials_from_environment();
  std::optional<std::string> file;
  std::string name;
  std::size_t slots = 1;
  bool trusted = false;
  bool emulates_npus = false;
  bool quiet = false;
  std::string log_format = "text";
};

WorkerFile find_devices(const WorkerFlags& flags) {
  WorkerFile file = flags.file
                        ? parse_worker_file(text_of(read_file(*flags.file)),
                                            std::filesystem::absolute(*flags.file).parent_path())
                        : only_emulators(flags.slots, flags.trusted, flags.emulates_npus);
  if (!flags.name.empty()) file.name = flags.name;
  if (file.name.empty()) file.name = process_name();
  for (Slot& slot : file.slots) {
    slot.device.set_worker(file.name);
    *slot.device.add_tools() = make_tool("worker", program_version());
    repair_text(slot.device);
  }
  return file;
}

void run_worker(const WorkerFlags& flags) {
  EventLoop loop;
  std::stop_source drain;
  std::stop_source stop;
  loop.on_termination([&](int signal) {
    if (signal == SIGINT || drain.stop_requested()) stop.request_stop();
    drain.request_stop();
  });

  const WorkerFile file = find_devices(flags);
  const std::unique_ptr<DaemonClient> client = connect_to_daemon(flags.server, flags.credentials);
  std::size_t serving = file.slots.size();
  std::vector<std::jthread> threads;
  threads.reserve(serving);
  for (const Slot& slot : file.slots) {
    threads.emplace_back([&] {
      serve_slot(slot.device, *slot.driver, *client, drain.get_token(), stop.get_token());
      loop.post([&] { --serving; });
    });
  }
  log::info("{} works for {}", file.name, flags.server);
  loop.run_until([&] { return serving == 0; });
}

int worker_main(int argc, char** argv) {
  CLI::App app("Runs a Paddock daemon's jobs on simulators and boards.", "paddock-worker");
  WorkerFlags flags;
  app.add_option("--server", flags.server, "The daemon to work for")
      ->type_name("HOST:PORT")
      ->envname("PADDOCK_SERVER")
      ->capture_default_str();
  app.add_option("--token-file", flags.token_file, "Holds its token, in place of PADDOCK_TOKEN")
      ->type_name("FILE");
  app.add_option("--ca-file", flags.credentials.ca_file,
                 "Whom to trust for TLS, in place of PADDOCK_CA_FILE or the system's list")
      ->type_name("FILE");
  app.add_option("--name", flags.name, "Unique in the farm; by default the host and process id");
  auto* file = app.add_option("--file", flags.file, "The devices, as JSON; without it, QEMU alone")
                   ->type_name("FILE");
  app.add_option("--slots", flags.slots, "Runs at once on QEMU")
      ->check(CLI::Range(1, 256))
      ->capture_default_str()
      ->excludes(file);
  app.add_flag("--npu-emulator", flags.emulates_npus, "As many slots again, for Ethos-U targets")
      ->excludes(file);
  app.add_flag("--trusted", flags.trusted, "Take jobs without first passing the known-answer job")
      ->excludes(file);
  app.add_option("--log-format", flags.log_format, "Of the lines on standard error")
      ->check(CLI::IsMember({"text", "json"}));
  app.add_flag("--quiet", flags.quiet, "Log only errors");
  app.set_version_flag("--version", program_version());
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsageStatus;
  }
  log::start("paddock-worker", flags.quiet ? log::Level::Error : log::Level::Info,
             flags.log_format == "json" ? log::Format::Json : log::Format::Text);
  if (app.count("--ca-file") > 0 && !uses_tls(flags.server)) {
    throw bad_input("--ca-file has no effect, as {} is dialled without TLS", flags.server)
        .remedy("Write the server as grpcs://HOST:PORT, or leave out --ca-file.");
  }
  if (flags.token_file) flags.credentials.token = read_token_file(*flags.token_file);
  hide_from_sandboxes(flags.token_file.value_or(""));
  warn_of_weak_sandbox();
  run_worker(flags);
  return 0;
}

}  // namespace
}  // namespace paddock::server

int main(int argc, char** argv) {
  using namespace paddock::server;
  return run_program("paddock-worker", [&] { return worker_main(argc, argv); });
}
