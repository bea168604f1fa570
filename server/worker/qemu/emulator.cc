#include "server/worker/qemu/emulator.h"

#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "core/formats/elf/elf.h"
#include "core/support/error.h"
#include "core/support/file.h"
#include "core/target/target.h"
#include "server/common/program.h"
#include "server/process/session.h"
#include "server/worker/qemu/diagnosis.h"
#include "server/worker/qemu/job_image.h"
#include "server/worker/qemu/launch.h"

namespace paddock::qemu {
namespace {

using server::Deadline;
using server::Launch;

std::filesystem::path firmware_of(const Emulator& emulator, const Core& core,
                                  const RuntimeBuild& build) {
  const bool is_default = &build == &core.builds.front();
  return emulator.folder / (core.firmware + (is_default ? "" : "-" + build.name) + ".elf");
}

// Normally the shared file is the machine's whole memory, which is quickest to set up. Where files
// may not be that large, it is only the job, and the plugin maps it over QEMU's own memory.
std::size_t shared_bytes_for(const QemuBoard& machine, const firmware::Request& request,
                             std::size_t layers) {
  if (machine.memory_bytes <= largest_guest_size(layers)) return machine.memory_bytes;
  const std::size_t page = sysconf(_SC_PAGESIZE);
  return (request.size + page - 1) / page * page;
}

// The machine gets no semihosting: the shared memory is all that it sees of the host.
std::vector<std::string> command_line(const Emulator& emulator, const QemuBoard& machine,
                                      const std::filesystem::path& firmware,
                                      const SharedMemory& shared) {
  const std::string memory =
      fmt::format("memory-backend-file,id=shared,size={},mem-path={}", machine.memory_bytes,
                  shared.plugin_data().maps_mailbox
                      ? "/dev/zero"
                      : fmt::format("/proc/self/fd/{},share=on", Launch::kSharedDescriptor));
  std::vector<std::string> command = qemu_command(emulator, shared.guest_bytes().size());
  command.insert(command.end(), {"-machine", machine.name + ",memory-backend=shared", "-object",
                                 memory, "-kernel", firmware});
  return command;
}

// The firmware's code and constants. It describes the other memories itself.
std::vector<timing::Range> flash_of(const std::filesystem::path& firmware) {
  const Bytes file = read_file(firmware);
  std::vector<timing::Range> ranges;
  for (const elf::Section& section : elf::File(file).sections()) {
    if (!section.is_writable) ranges.push_back({section.address, section.size, timing::kFlash});
  }
  return ranges;
}

Fault of_the_farm(std::string cause) {
  return {.kind = FaultKind::Farm, .cause = std::move(cause)};
}

Outcome failure(Fault fault, std::string log = {}) {
  return {.result = std::unexpected(std::move(fault)), .log = std::move(log)};
}

// Why a job did not finish, when the firmware could not say.
Fault explain_end(server::Session& qemu, const std::string& log, const Job& job,
                  const std::stop_token& stop) {
  if (!qemu.has_ended()) return given_up(job.time_limit, stop);
  if (log.contains("fatal: Lockup")) {
    return {.kind = FaultKind::Job, .cause = "the target faulted again while handling a fault"};
  }
  return of_the_farm(
      fmt::format("QEMU ended with {} before the job did{}", qemu.end(),
                  log.contains("Permission denied") || log.contains("shared libraries")
                      ? "; name the folders that it needs in PADDOCK_SANDBOX_PATHS"
                      : ""));
}

Outcome run_on(const Core& core, const Emulator& emulator, const Job& job,
               const std::stop_token& stop) {
  const QemuBoard& machine = core.qemu_board;
  const std::filesystem::path firmware =
      firmware_of(emulator, core, core.build(job.runtime_variant));
  for (const std::filesystem::path& file : {firmware, plugin_of(emulator)}) {
    if (std::filesystem::is_regular_file(file)) continue;
    return failure(of_the_farm(fmt::format("{} is missing; `make build` makes it", file.string())));
  }
  auto request = lay_out(job, machine.mailbox_bytes);
  if (!request) return failure(request.error());
  request->clock = {machine.clock_hz, machine.counter_address};
  const runtime::Payload payload = payload_for(job, 0);
  const SharedMemory memory(shared_bytes_for(machine, *request, payload.steps().size()),
                            job.machine.value_or(find_target(core.name).machine),
                            flash_of(firmware), payload.steps().size());
  const std::span mailbox = memory.guest_bytes();
  memory.plugin_data().maps_mailbox = mailbox.size() < machine.memory_bytes;
  write_job(job, *request, mailbox);

  const server::Sandbox sandbox = sandbox_for(emulator);
  server::Session qemu({.command = command_line(emulator, machine, firmware, memory),
                        .shared = memory.descriptor(),
                        .sandbox = &sandbox});
  const std::string log = read_log(qemu, Deadline::of(job.time_limit, stop));
  qemu.end();
  const firmware::Response response = read_response(mailbox);
  if (response.verdict == firmware::Verdict::Finished) {
    Measurements measurements = read_measurements(job, *request, mailbox);
    for (const timing::FunctionCosts& layer : memory.rows())
      measurements.modelled.push_back(layer.own);
    return {.result = std::move(measurements), .log = log};
  }
  Fault fault = diagnose(response, payload).value_or(explain_end(qemu, log, job, stop));
  if (const PluginData& model = memory.plugin_data(); model.halt == Halt::ForeignInstruction) {
    fault = {.kind = FaultKind::Job,
             .cause = fmt::format("the program has an instruction that a {} lacks, at or just "
                                  "after {:#010x}",
                                  core.name, model.foreign_block)};
  }
  if (response.step < payload.steps().size()) fault.layer = response.step;
  return failure(std::move(fault), log);
}

}  // namespace

Emulator installed_emulator() {
  return {.folder = server::installation_folder() / "share/paddock/firmware"};
}

std::set<std::filesystem::path> files_of(const Emulator& emulator) {
  std::set<std::filesystem::path> files{plugin_of(emulator)};
  for (const Core& core : all_cores()) {
    for (const RuntimeBuild& build : core.builds) {
      // Only the jobs that ask for a variant need it to have been built.
      const std::filesystem::path file = firmware_of(emulator, core, build);
      if (&build == &core.builds.front() || exists(file)) files.insert(file);
    }
  }
  return files;
}

Outcome run(const Emulator& emulator, const Job& job, const std::stop_token& stop) {
  const Core* core = find_core(job.core);
  if (core == nullptr) return failure(of_the_farm("QEMU has no machine for " + job.core));
  try {
    return run_on(*core, emulator, job, stop);
  } catch (const Error& error) {
    return failure(of_the_farm("cannot start QEMU: " + error.cause()));
  } catch (const std::filesystem::filesystem_error& error) {
    return failure(of_the_farm(fmt::format("cannot start QEMU: {}", error.code().message())));
  }
}

}  // namespace paddock::qemu
