#include "server/worker/qemu/profiler.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "core/support/data_file.h"
#include "core/support/process.h"
#include "server/worker/qemu/diagnosis.h"
#include "server/worker/qemu/launch.h"
#include "server/worker/qemu/program_image.h"
#include "server/worker/qemu/semihosting.h"

namespace paddock::qemu {
namespace {

using server::Launch;

constexpr std::size_t kMaxListedFunctions = 2000;
constexpr int kElfDescriptor = Launch::kSharedDescriptor + 1;
constexpr int kDebuggerDescriptor = Launch::kSharedDescriptor + 2;

std::vector<std::string> command_for(const Emulator& emulator, const ProgramImage& image) {
  std::vector<std::string> command = qemu_command(emulator, 0);
  // clang-format off
  command.insert(command.end(),
                 {"-machine", image.machine,
                  "-kernel", fmt::format("/proc/self/fd/{}", kElfDescriptor),
                  "-semihosting-config", "enable=on,target=gdb,userspace=on,arg=firmware",
                  "-chardev", fmt::format("socket,id=debugger,fd={}", kDebuggerDescriptor),
                  "-gdb", "chardev:debugger", "-S"});
  // clang-format on
  return command;
}

ProgramProfile summarize(const ProgramImage& image, std::span<const timing::FunctionCosts> rows,
                         const Conversation& conversation) {
  ProgramProfile result{.exit_status = *conversation.exit_status};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].own.instructions == 0) continue;
    result.total += rows[row].own;
    result.functions.push_back({image.functions[row].name, rows[row]});
  }
  std::ranges::stable_sort(result.functions, std::greater(),
                           [](const ProfiledFunction& each) { return each.costs.own.cycles(); });
  if (result.functions.size() > kMaxListedFunctions) {
    result.notes.push_back(fmt::format("Of the {} functions that ran, the {} costliest are listed.",
                                       result.functions.size(), kMaxListedFunctions));
    result.functions.resize(kMaxListedFunctions);
  }
  if (!conversation.refused.empty()) {
    result.notes.push_back(fmt::format(
        "The program's calls of {} failed, as it has no files. Link its data in instead.",
        fmt::join(conversation.refused, ", ")));
  }
  return result;
}

std::string whereabouts(const ProgramImage& image, const PluginData& data) {
  const auto name_of = [&](std::uint32_t row) { return image.functions.at(row).name; };
  return fmt::format("in {}{}", name_of(data.current_row),
                     data.previous_row == 0 ? "" : ", after " + name_of(data.previous_row));
}

// Why the program stopped without an exit. Empty if it is not to blame.
std::string blame(const PluginData& data, const std::string& qemu_log, const std::string& qemu_end,
                  const Target& target) {
  switch (data.halt) {
    case Halt::ForeignInstruction:
      return fmt::format("has an instruction that a {} lacks, at or just after {:#010x},",
                         target.core, data.foreign_block);
    case Halt::EndlessLoop: return "hangs in an empty loop";
    case Halt::TooMuchCode: return "runs more code than the timing model can hold,";
    case Halt::None: break;
  }
  if (qemu_log.contains("fatal: Lockup")) return "faulted with no working handler";
  return qemu_end == "status 0" ? "reset the machine" : "";
}

}  // namespace

ProfileOutcome profile(const Emulator& emulator, ByteView elf, const Target& target,
                       std::chrono::milliseconds time_limit, const std::stop_token& stop) {
  const ProgramImage image = prepare_program(elf, target);
  const SharedMemory memory(0, target.machine, image.ranges, image.functions.size());
  std::ranges::transform(image.functions, memory.rows().begin(), [](const ProgramFunction& each) {
    return timing::FunctionCosts{.start = each.start, .size = each.size};
  });
  const DataFile loaded = DataFile::in_memory(image.elf);
  SocketPair debugger;
  const server::Sandbox sandbox = sandbox_for(emulator);
  server::Session qemu({.command = command_for(emulator, image),
                        .shared = memory.descriptor(),
                        .more_shared = {loaded.descriptor(), debugger.theirs.get()},
                        .sandbox = &sandbox});
  debugger.theirs = Descriptor();

  const auto deadline = server::Deadline::of(time_limit, stop);
  const Conversation conversation = serve_semihosting(debugger.ours.get(), deadline);
  // The plugin completes its rows as QEMU exits.
  const std::string qemu_log = read_log(qemu, deadline);
  const bool has_ended = qemu.has_ended();
  const std::string end = qemu.end();
  if (has_ended && conversation.exit_status) {
    return {summarize(image, memory.rows(), conversation), conversation.console};
  }

  const std::string place = whereabouts(image, memory.plugin_data());
  Fault fault = given_up(time_limit, stop);
  if (!has_ended) {
    fault.cause += ", " + place;
  } else if (const std::string cause = blame(memory.plugin_data(), qemu_log, end, target);
             !cause.empty()) {
    fault = {.kind = FaultKind::Job, .cause = fmt::format("the program {} {}", cause, place)};
  } else {
    return {std::unexpected(
                Fault{.cause = fmt::format("QEMU ended with {} before the program did", end)}),
            qemu_log};
  }
  return {std::unexpected(std::move(fault)), conversation.console};
}

}  // namespace paddock::qemu
