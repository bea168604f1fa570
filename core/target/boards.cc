#include "core/target/boards.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace paddock {
namespace {

struct Preset {
  std::string_view name;
  std::string_view core;
  std::uint64_t clock_mhz;
  std::array<std::uint64_t, 3> ram_kib;  // slow, slow2 and fast, which is the DTCM.
  std::uint64_t flash_kib;
  bool has_double_precision_fpu = false;
};

// docs/boards.md names the source of each figure.
constexpr auto kPresets = std::to_array<Preset>({
    {"nrf52840-dk", "cortex-m4", 64, {256, 0, 0}, 1024},
    {"pico-2", "cortex-m33", 150, {520, 0, 0}, 4096},
    {"nucleo-f746zg", "cortex-m7", 216, {256, 0, 64}, 1024},
    {"nucleo-h743zi", "cortex-m7", 480, {512, 288, 128}, 2048, true},
    {"ek-ra8m1", "cortex-m85", 480, {896, 0, 64}, 2016, true},
});

}  // namespace

std::vector<Target> board_targets(const std::vector<Target>& cores) {
  std::vector<Target> boards;
  for (const Preset& preset : kPresets) {
    Target& board = boards.emplace_back(*std::ranges::find(cores, preset.core, &Target::name));
    board.name = preset.name;
    board.clock_hz = preset.clock_mhz * 1'000'000;
    board.flash_capacity_bytes = preset.flash_kib << 10;
    board.has_double_precision_fpu = preset.has_double_precision_fpu;
    for (std::size_t i = 0; i < preset.ram_kib.size(); ++i) {
      board.regions[i].capacity_bytes = preset.ram_kib.at(i) << 10;
    }
  }
  return boards;
}

}  // namespace paddock
