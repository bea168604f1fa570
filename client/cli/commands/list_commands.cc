// `paddock targets` and `paddock workers`.
#include <memory>

#include <fmt/format.h>

#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/figures.h"

namespace paddock::cli {
namespace {

// Regions without room are left out.
std::string regions_of(const v1::Target& target) {
  std::vector<std::string> regions;
  for (const v1::TargetRegion& region : target.regions()) {
    if (!region.has_capacity_bytes()) {
      regions.push_back(region.name());
    } else if (region.capacity_bytes() > 0) {
      regions.push_back(fmt::format("{} ({} B)", region.name(), grouped(region.capacity_bytes())));
    }
  }
  return fmt::to_string(fmt::join(regions, ", "));
}

// A private daemon starts its worker only for a run, so its lack of one means nothing.
Cell availability_of(const v1::Target& target, bool shared_daemon) {
  if (!target.unavailable().empty()) return {"unavailable", Style::Red};
  if (target.core().empty()) return "the host evaluator";
  const bool lacks_worker = shared_daemon && !target.runnable();
  return fmt::format("a worker for {}{}", target.core(),
                     lacks_worker ? " (none is connected)" : "");
}

void list_targets(const DaemonFlags& flags) {
  const auto targets = Connection(flags, 0).client().targets().targets();
  if (flags.json) return print_json_lines(targets);
  Table table("<<<", {"Target", "Runs on", "Regions"});
  std::string remedies;
  for (const v1::Target& target : targets) {
    table.add(
        {target.name(), availability_of(target, !server_of(flags).empty()), regions_of(target)});
    const std::string remedy = printable_lines(target.unavailable());
    if (!remedies.contains(remedy)) remedies += fmt::format("\nUnavailable: {}\n", remedy);
  }
  print(stdout, table.render(Palette::of(stdout)) + remedies);
}

Cell state_of(const v1::WorkerDevice& device) {
  if (device.health() == v1::WorkerDevice::OUT_OF_SERVICE) return {"out of service", Style::Red};
  if (device.health() == v1::WorkerDevice::ON_TRIAL) return "on trial";
  if (!device.job_id().empty()) return {"running " + device.job_id(), Style::Green};
  return {device.busy() ? "running" : "idle", Style::Green};
}

std::string queue_text(const v1::ListWorkersResponse& farm, const Palette& palette) {
  Table table("><<");
  for (const v1::QueueDepth& depth : farm.queue()) {
    table.add({grouped(depth.jobs()), state_text(depth.state()), depth.target()});
  }
  return table.empty() ? "" : palette.heading("Unfinished jobs") + table.render(palette);
}

void list_workers(const DaemonFlags& flags) {
  const v1::ListWorkersResponse farm = Connection(flags).client().workers();
  const auto& workers = farm.workers();
  if (flags.json) return print_json_lines(workers);
  Table table("<<<<<<<", {"Worker", "Device", "Driver", "State", "Cores", "Labels", "Fault"});
  for (const v1::Worker& worker : workers) {
    for (const v1::WorkerDevice& device : worker.devices()) {
      table.add({worker.name(), device.name(), device.driver(), state_of(device),
                 fmt::to_string(fmt::join(device.cores(), ", ")),
                 fmt::to_string(fmt::join(device.labels(), ", ")), device.fault()});
    }
  }
  print(stdout, workers.empty() ? "No worker is connected.\n" : table.render(Palette::of(stdout)));
  print(stdout, queue_text(farm, Palette::of(stdout)));
}

Command list_command(Command command, void (*list)(const DaemonFlags&)) {
  const auto flags = std::make_shared<DaemonFlags>();
  add_daemon_flags(command.group(), *flags);
  command.action = [flags, list] {
    list(*flags);
    return ExitStatus::Success;
  };
  return command;
}

}  // namespace

Command targets_command() {
  return list_command(
      {"targets", "List the built-in targets", "Example:\n  paddock targets --json | jq -r .name"},
      list_targets);
}

Command workers_command() {
  return list_command({"workers", "List a daemon's simulators and boards, and its queue",
                       "Example:\n  paddock workers --server farm.example.com:7420"},
                      list_workers);
}

}  // namespace paddock::cli
