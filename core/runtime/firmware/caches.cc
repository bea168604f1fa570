#include "core/runtime/firmware/caches.h"

#include <bit>
#include <cstdint>

#include "core/runtime/firmware/registers.h"

namespace paddock::firmware {
namespace {

constexpr Field kHasInstructionCache{Register::Clidr, 0};
constexpr Field kHasDataCache{Register::Clidr, 1};
constexpr Field kDataCache{Register::Ccr, 16};
constexpr Field kInstructionCache{Register::Ccr, 17};
constexpr std::uint32_t kLineBytes = 32;

// The M7's comes out of reset with random contents.
void invalidate_data_cache() {
  at(Register::CacheSizeSelection) = 0;
  synchronize();
  const std::uint32_t last_set = Field{Register::CacheSize, 13, 15}.get();
  const std::uint32_t last_way = Field{Register::CacheSize, 3, 10}.get();
  for (std::uint32_t set = 0; set <= last_set; ++set) {
    for (std::uint32_t way = 0; way <= last_way; ++way) {
      at(Register::InvalidateDataSetAndWay) =
          std::rotr(way, std::bit_width(last_way)) | set * kLineBytes;
    }
  }
  synchronize();
}

}  // namespace

void enable_caches() {
  if (kIsBaseline) return;
  if (kHasInstructionCache.get() != 0) {
    at(Register::InvalidateInstructionCache) = 0;
    synchronize();
    kInstructionCache.set();
  }
  if (kHasDataCache.get() != 0 && kDataCache.get() == 0) {
    invalidate_data_cache();
    kDataCache.set();
  }
#ifdef __ARM_FEATURE_MVE
  constexpr Field kBranchPrediction{Register::Ccr, 18};
  constexpr Field kLoopCache{Register::Ccr, 19};
  kBranchPrediction.set();
  kLoopCache.set();
#endif
  synchronize();
}

void publish(std::span<const std::byte> bytes) {
  if (kIsBaseline || kDataCache.get() == 0) return;
  const auto start = reinterpret_cast<std::uintptr_t>(bytes.data());
  synchronize();
  for (auto line = start - start % kLineBytes; line < start + bytes.size(); line += kLineBytes) {
    at(Register::CleanDataAddress) = line;
  }
  synchronize();
}

void make_executable(std::span<const std::byte> bytes) {
  publish(bytes);
  if (!kIsBaseline && kInstructionCache.get() != 0) at(Register::InvalidateInstructionCache) = 0;
  synchronize();
}

}  // namespace paddock::firmware
