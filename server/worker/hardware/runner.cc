#include "server/worker/hardware/runner.h"

#include <algorithm>

#include "core/formats/pte/outline.h"
#include "core/formats/pte/replan.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/support/strings.h"
#include "server/worker/hardware/programs.h"

namespace paddock::server {
namespace {

std::string vela_flag(const std::string& flags, std::string_view name) {
  const std::string start = fmt::format("--{}=", name);
  for (const std::string& word : split(flags, ' ')) {
    if (word.starts_with(start)) return word.substr(start.size());
  }
  return "";
}

// The runner's build tells its modes apart by these words alone.
bool is_dedicated(std::string_view mode) { return mode.contains("Dedicated_Sram"); }

bool is_same_mode(std::string_view a, std::string_view b) {
  return a == b || (is_dedicated(a) && is_dedicated(b));
}

std::optional<std::string> find_unusable_edge(const v1::RunInput& input,
                                              const pte::Outline& outline) {
  if (outline.signature.inputs.empty()) return "ExecuTorch's runner needs a program with an input";
  if (!input.timed_calls().empty())
    return "ExecuTorch's runner calls only the first of the program's methods; use the emulator";
  if (outline.has_unplanned_edges) {
    return fmt::format(
        "ExecuTorch's runner lends no memory to inputs or outputs; compile the "
        "program without {} and {}",
        option_ref("unplanned-inputs"), option_ref("unplanned-outputs"));
  }
  if (input.calls_size() > 1 && pte::has_state(bytes_of(input.pte()))) {
    return "ExecuTorch's runner starts anew for each call, so it cannot carry this program's "
           "state; send one call";
  }
  return std::nullopt;
}

}  // namespace

RunnerBuild::RunnerBuild(const Image& runner, Settings& settings)
    : memory_mode_(settings.text("memory_mode", "")),
      system_config_(settings.text("system_config", "")),
      fast_scratch_bytes_(runner.size_of("dedicated_sram")) {
  if (is_dedicated(memory_mode_) && fast_scratch_bytes_ == 0) {
    throw bad_input("{} has no fast scratch, so it was not built for {}", runner.path().string(),
                    memory_mode_)
        .remedy("Build it with --memory_mode, or correct \"memory_mode\".");
  }
}

std::optional<v1::Fault> RunnerBuild::why_not(const RunRequest& request) const {
  const v1::RunInput& input = request.input;
  pte::Outline outline;
  try {
    outline = pte::read_outline(bytes_of(input.pte()));
    if (auto cause = find_unusable_edge(input, outline))
      return make_fault(v1::Fault::UNSUPPORTED, *cause);
  } catch (const Error& error) {
    return make_fault(v1::Fault::JOB, error.cause());
  }
  for (const std::string& flags : outline.compile_flags) {
    // The known-answer job has the default mode. Its cycles do not count, so it needs only room.
    const bool has_room = fast_scratch_bytes_ > 0 || !is_dedicated(vela_flag(flags, "memory-mode"));
    if (request.is_trial && has_room) continue;
    if (auto cause = find_other_memory(flags)) return make_fault(v1::Fault::UNSUPPORTED, *cause);
  }
  if (input.npu_fast_scratch_bytes() > fast_scratch_bytes_) {
    return make_fault(v1::Fault::NO_ROOM,
                      fmt::format("the NPU needs {} bytes of fast scratch, and the runner has {}",
                                  input.npu_fast_scratch_bytes(), fast_scratch_bytes_));
  }
  return std::nullopt;
}

std::optional<std::string> RunnerBuild::find_other_memory(const std::string& vela_flags) const {
  const auto mismatch = [](std::string_view option, std::string_view wanted, std::string_view own) {
    return fmt::format(
        "the program was compiled for {0}, and the runner was built for {1}; give "
        "{2}, or use a runner that was built for {0}",
        wanted, own, option_ref(option, own));
  };
  const std::string mode = vela_flag(vela_flags, "memory-mode");
  const std::string config = vela_flag(vela_flags, "system-config");
  if (!config.empty() && !system_config_.empty() && config != system_config_) {
    return mismatch("system-config", config, system_config_);
  }
  if (mode.empty() || is_same_mode(mode, memory_mode_)) return std::nullopt;
  if (!memory_mode_.empty()) return mismatch("memory-mode", mode, memory_mode_);
  // The runner's file shows only whether its mode is the dedicated one.
  if (is_dedicated(mode) && fast_scratch_bytes_ == 0) {
    return fmt::format(
        "the program was compiled for {0}, and the runner has no fast scratch; "
        "build it with --memory_mode={0}",
        mode);
  }
  if ((mode == "Shared_Sram" || mode == "Sram_Only") && fast_scratch_bytes_ > 0) {
    return mismatch("memory-mode", mode, "Dedicated_Sram_384KB");
  }
  return std::nullopt;
}

std::optional<std::string> RunnerBuild::caveat() const {
  if (!memory_mode_.empty() && !system_config_.empty()) return std::nullopt;
  return "The worker file does not give both the runner's memory_mode and its system_config, so "
         "the cycles may be for other memories than the program was compiled for.";
}

}  // namespace paddock::server
