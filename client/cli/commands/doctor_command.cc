// `paddock doctor`: whether a job would work from here, and what to do if not.
#include <algorithm>
#include <chrono>
#include <memory>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <google/protobuf/struct.pb.h>

#include "client/cli/checkout.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/figures.h"
#include "client/cli/project_file.h"

namespace paddock::cli {
namespace {

// A private daemon's worker needs a moment to start and to pass its known-answer job.
constexpr int kWorkerPolls = 100;
constexpr std::chrono::milliseconds kPollInterval{100};

// Prints each finding as it is made, since the next may take a while.
class Findings {
 public:
  explicit Findings(bool json) : json_(json) {}

  void good(const char* topic, const std::string& text) const {
    say("ok", Style::Green, topic, text);
  }
  void warn(const char* topic, const std::string& text) const {
    say("warn", Style::Yellow, topic, text);
  }

  // An error that `examine` throws is a finding too.
  void attempt(const char* topic, const std::function<void()>& examine) {
    try {
      examine();
    } catch (const Error& error) {
      fail(topic, error.what(), status_of(error.kind()));
    } catch (const client::ServiceError& error) {
      fail(topic, error.what(), ExitStatus::ServiceFailed);
    }
  }

  void fail(const char* topic, const std::string& text, ExitStatus status) {
    say("fail", Style::Red, topic, text);
    status_ = std::max(status_, status);
  }

  ExitStatus status() const { return status_; }

 private:
  void say(std::string verdict, Style style, std::string topic, const std::string& text) const {
    if (json_) {
      google::protobuf::Struct finding;
      (*finding.mutable_fields())["topic"].set_string_value(topic);
      (*finding.mutable_fields())["status"].set_string_value(verdict);
      (*finding.mutable_fields())["detail"].set_string_value(printable_lines(text));
      return print_json(finding);
    }
    for (const std::string& line : split(text, '\n')) {
      const std::string mark = fmt::format("{:<4}", std::exchange(verdict, ""));
      print(stdout, fmt::format("{}  {:<8}  {}\n", Palette::of(stdout).paint(style, mark),
                                std::exchange(topic, ""), printable(line)));
    }
  }

  bool json_;
  ExitStatus status_ = ExitStatus::Success;
};

void examine_server(const DaemonFlags& flags, client::Client& client, const Findings& findings) {
  const v1::Server server = client.server();
  const std::string address = server_of(flags);
  if (address.empty()) {
    return findings.good("daemon", fmt::format("none is named, so each call starts {}",
                                               find_daemon_program().value_or("")));
  }
  findings.good("daemon", fmt::format("{} is paddockd {}{}", address, server.version(),
                                      server.dashboard_url().empty()
                                          ? ""
                                          : ", with a dashboard at " + server.dashboard_url()));
  if (!server.has_caller()) return findings.good("token", "the daemon needs none");
  const v1::Token& token = server.caller();
  const std::string text =
      fmt::format("'{}' is {} in {}{}", token.name(), in_words(v1::Token::Role_Name(token.role())),
                  token.projects().empty() ? "every project"
                                           : fmt::to_string(fmt::join(token.projects(), ", ")),
                  token.has_expires() ? " until " + timestamp_text(token.expires()) : "");
  const bool submits = token.role() == v1::Token::SUBMITTER || token.role() == v1::Token::ADMIN;
  submits ? findings.good("token", text)
          : findings.warn("token", text + ", so it cannot submit jobs");
}

struct Devices {
  std::size_t ready = 0;
  Words faults;
};

Devices devices_of(const v1::ListWorkersResponse& farm) {
  Devices devices;
  for (const v1::Worker& worker : farm.workers()) {
    for (const v1::WorkerDevice& device : worker.devices()) {
      if (device.health() == v1::WorkerDevice::READY) ++devices.ready;
      if (device.health() != v1::WorkerDevice::OUT_OF_SERVICE) continue;
      devices.faults.push_back(fmt::format("{} of {} is out of service: {}", device.name(),
                                           worker.name(), device.fault()));
    }
  }
  return devices;
}

void examine_workers(bool is_private, client::Client& client, Findings& findings) {
  Devices devices = devices_of(client.workers());
  for (int poll = 0; is_private && poll < kWorkerPolls; ++poll) {
    // QEMU and the NPU emulator.
    if (devices.ready >= 2 || !devices.faults.empty()) break;
    std::this_thread::sleep_for(kPollInterval);
    devices = devices_of(client.workers());
  }
  for (const std::string& fault : devices.faults) findings.warn("workers", fault);
  if (devices.ready > 0)
    return findings.good("workers", counted(devices.ready, "device") + " ready");
  findings.fail("workers",
                fmt::format("no device is ready, so models compile but do not run on Cortex-M\n{}",
                            is_private ? "Run `sudo apt-get install qemu-system-arm`."
                                       : "Connect a paddock-worker to the daemon."),
                ExitStatus::ServiceFailed);
}

void examine_targets(client::Client& client, const Findings& findings) {
  const auto targets = client.targets().targets();
  const auto usable = [](const v1::Target& target) { return target.unavailable().empty(); };
  findings.good("targets", fmt::format("{} of {} can be compiled for",
                                       std::ranges::count_if(targets, usable), targets.size()));
  std::set<std::string> missing_tools;
  for (const v1::Target& target : targets) {
    if (!usable(target)) missing_tools.insert(target.unavailable());
  }
  for (const std::string& text : missing_tools) findings.warn("targets", text);
}

void examine_checkout(const Findings& findings) {
  const Checkout checkout = find_checkout();
  if (checkout.branch.empty()) {
    return findings.warn("source",
                         "neither CI nor git names a branch; give --branch to build a baseline");
  }
  findings.good("source",
                fmt::format("branch {} of {}{}", checkout.branch_for(""), checkout.repository,
                            checkout.commit.empty() ? "" : " at " + checkout.commit));
}

ExitStatus examine(const DaemonFlags& flags) {
  Findings findings(flags.json);
  findings.good("client", "paddock " PADDOCK_VERSION);
  examine_checkout(findings);
  findings.attempt("project", [&] {
    if (const auto path = find_project_file()) {
      findings.good("project", fmt::format("{} lists {}", *path,
                                           counted(read_project_file(*path).size(), "check")));
    }
  });
  findings.attempt("daemon", [&] {
    Connection connection(flags, 1);
    examine_server(flags, connection.client(), findings);
    examine_targets(connection.client(), findings);
    examine_workers(server_of(flags).empty(), connection.client(), findings);
  });
  return findings.status();
}

}  // namespace

Command doctor_command() {
  Command command{"doctor", "Check the daemon, token, workers, tools and project file",
                  "Example:\n  paddock doctor --server farm.example.com:7420"};
  const auto flags = std::make_shared<DaemonFlags>();
  add_daemon_flags(command.group(), *flags);
  command.action = [flags] { return examine(*flags); };
  return command;
}

}  // namespace paddock::cli
