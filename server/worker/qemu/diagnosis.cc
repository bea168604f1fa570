#include "server/worker/qemu/diagnosis.h"

#include <array>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "core/runtime/reference/reference.h"

namespace paddock::qemu {
namespace {

using firmware::Verdict;

struct FaultBit {
  int bit;
  std::string_view meaning;
};

// Of the Configurable Fault Status Register, as the Armv8-M architecture defines it.
constexpr int kBusFaultAddressValid = 15;
constexpr auto kFaultBits = std::to_array<FaultBit>({
    {0, "execution of memory that is not executable"},
    {1, "a forbidden data access"},
    {4, "a forbidden access on entry to an exception"},
    {8, "a bus error on fetching an instruction"},
    {9, "a bus error on a data access"},
    {10, "an imprecise bus error"},
    {12, "a bus error on entry to an exception"},
    {16, "an undefined instruction"},
    {17, "an instruction in an invalid state"},
    {18, "an invalid return from an exception"},
    {19, "a coprocessor that is absent or disabled"},
    {20, "a stack overflow"},
    {24, "an unaligned access"},
    {25, "a division by zero"},
});

std::string describe_crash(const firmware::Crash& crash) {
  const auto is_set = [&](int bit) { return ((crash.cfsr >> bit) & 1) != 0; };
  std::string causes;
  for (const auto& [bit, meaning] : kFaultBits) {
    if (is_set(bit)) causes += fmt::format("{}{}", causes.empty() ? ": " : " and ", meaning);
  }
  if (is_set(kBusFaultAddressValid)) causes += fmt::format(" at address {:#010x}", crash.bfar);
  return fmt::format("the target faulted{} (PC {:#010x}, CFSR {:#010x})", causes, crash.pc,
                     crash.cfsr);
}

std::string describe_arena(runtime::Payload payload, std::uint32_t index) {
  if (index >= payload.all_arenas().size()) return "an arena";
  const runtime::Arena& arena = payload.all_arenas()[index];
  if (arena.mem_id == runtime::Arena::kUnplanned) {
    return fmt::format("the {} bytes of an unplanned input or output", arena.size);
  }
  return fmt::format("the {} bytes of the region with mem_id {}", arena.size, arena.mem_id);
}

const char* describe_status(std::uint32_t status) {
  using enum runtime::reference::Status;
  switch (static_cast<runtime::reference::Status>(status)) {
    case IndexOutOfRange: return "an index is out of range";
    case DivisionByZero: return "an integer is divided by zero";
    case BeyondInt32: return "an integer does not fit in 32 bits";
    default: return "the firmware lacks a kernel that the payload needs";
  }
}

Fault of_the_job(std::string cause) { return {.kind = FaultKind::Job, .cause = std::move(cause)}; }

}  // namespace

std::optional<Fault> diagnose(const firmware::Response& response, runtime::Payload payload) {
  switch (response.verdict) {
    case Verdict::NotStarted:
    case Verdict::Running:
    case Verdict::Finished: return std::nullopt;
    case Verdict::BadPayload:  // The host has found the same bytes sound.
      return Fault{.kind = FaultKind::Farm,
                   .cause = fmt::format("the firmware says that the payload {}; install the "
                                        "firmware that was built with this worker",
                                        describe(static_cast<runtime::Defect>(response.detail)))};
    case Verdict::NoRoom:
      return Fault{
          .kind = FaultKind::NoRoom,
          .cause = "the device has no room for " + describe_arena(payload, response.detail)};
    case Verdict::GuardBroken:
      return of_the_job(
          fmt::format("the program wrote outside {}", describe_arena(payload, response.detail)));
    case Verdict::KernelFailed: return of_the_job(describe_status(response.detail));
    case Verdict::Crashed: return of_the_job(describe_crash(response.crash));
  }
  return of_the_job("the program overwrote the firmware's memory");
}

Fault given_up(std::chrono::milliseconds time_limit, const std::stop_token& stop) {
  if (stop.stop_requested())
    return {.kind = FaultKind::Cancelled, .cause = "the run was cancelled"};
  return {.kind = FaultKind::TimedOut,
          .cause = fmt::format("the run passed its time limit of {:g} s",
                               std::chrono::duration<double>(time_limit).count())};
}

}  // namespace paddock::qemu
