#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/target/kinds.h"
#include "core/timing/machine.h"

namespace paddock {

inline constexpr std::uint32_t kMaxMemId = timing::kMemoryCount - 1;

// A tensor that nobody placed lies in the first region, or in another that has been given room.
struct Region {
  std::string name;
  std::uint32_t mem_id = 1;
  // Absent when no limit was set.
  std::optional<std::uint64_t> capacity_bytes;
  std::uint32_t alignment = 16;
  bool fast = false;  // Filled first, with the tensors that are accessed most per byte.
  // The size of this memory on a board preset's chip. The capacity may be lower, but not higher.
  std::optional<std::uint64_t> chip_bytes;
  // The capacity is zero only because nobody has said how much room the region has.
  bool is_undescribed = false;
};

// Everything that compiling, planning and running need to know about where a program goes.
struct Target {
  std::string name;
  const TargetKind* kind = &kCortexMTargets;
  std::string core;       // Selects kernels and firmware, such as cortex-m55. Empty for TOSA.
  std::string tosa_spec;  // What the lowered graph may use, such as TOSA-1.0+INT+int16.
  std::vector<Region> regions;
  std::optional<std::uint64_t> flash_capacity_bytes;  // Absent when no limit was set.
  std::optional<std::uint64_t> clock_hz;
  // An M7 may lack one, and then links the C library's routines for doubles.
  bool has_double_precision_fpu = false;
  std::string runtime_variant;  // One of the core's builds. Empty for its default.
  timing::Machine machine;      // For a Cortex-M.
  std::string vela_config;      // For an Ethos-U: the text of a vela.ini, if not Arm's.
  // The worst error against silicon of the cycles that either leads to, where that is known.
  std::optional<double> cycle_error;
  std::string host_core;    // Beside a board's Ethos-U. Empty for a bare one.
  std::string description;  // The user's target file, if it comes from one.
};

// Names of targets are compared without regard to the case of ASCII letters.
bool is_same_target(std::string_view a, std::string_view b);
// A built-in name or a TOSA specification as reports spell it, and any other name unchanged.
std::string builtin_spelling(std::string_view name);

// A built-in name or a TOSA specification. The error for any other name lists those there are.
Target find_target(std::string_view name);
std::vector<Target> builtin_targets();
// Those of them that stand for a board, with its chip's memories and clock.
std::vector<Target> board_presets();

// The text of a target file: JSON that extends a built-in target. See docs/reference/targets.md.
Target parse_target(std::string_view text);

// The target of a job, where either argument may be empty. With neither it is the first core. With
// both, the name must be the file's.
Target select_target(std::string_view name, std::string_view target_file);

// slow, slow2 and fast, as ExecuTorch's Arm runner numbers them.
std::vector<Region> standard_regions();

// The position of a region. The error for an unknown name lists those there are.
std::size_t region_index(const std::vector<Region>& regions, std::string_view name);

// Replaces a region's capacity. More than a preset's chip has is refused.
void set_capacity(std::vector<Region>& regions, std::string_view name, std::uint64_t bytes);

}  // namespace paddock
