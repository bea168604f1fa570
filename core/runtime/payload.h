// The payload: all that the runtime needs to run one model, as one read-only block of bytes.
//
// It is little-endian, holds offsets and never addresses, and is used where it lies, at any
// multiple of kAlignment. Users keep payloads, so these structures, each kernel's number and the
// meaning of its parameters never change. Whatever is new gets a new kernel.
//
// A model with several methods has a header for each, kHeaderStride apart. Each starts a payload of
// its own, which ends where the first does, so they share their constants. They have the same
// states and arenas, except that each lists only as many unplanned arenas as it needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/runtime/kernel.h"

namespace paddock::runtime {

inline constexpr std::uint32_t kPayloadMagic = 0x4B43'4450;  // "PDCK"
inline constexpr std::uint32_t kPayloadVersion = 1;
inline constexpr std::uint32_t kAlignment = 16;
inline constexpr std::uint32_t kHeaderStride = 64;

// `count` values of T, at `offset` bytes from the payload's start.
template <typename T>
struct Table {
  std::uint32_t offset = 0;
  std::uint32_t count = 0;
};

// A block of writable memory that the caller provides.
struct Arena {
  // The mem_id of an arena that holds one input or output which the plan left out.
  static constexpr std::uint32_t kUnplanned = 0;

  std::uint32_t mem_id = 0;
  std::uint32_t size = 0;
  std::uint32_t alignment = kAlignment;
};

struct Location {
  static constexpr std::uint32_t kInPayload = 0xFFFF'FFFF;

  std::uint32_t arena = 0;  // An index, or kInPayload for a constant.
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct State {
  Location location;
  Table<std::byte> initial;
};

struct Step {
  Kernel kernel = Kernel::Copy;
  Table<std::byte> parameters;
  Table<Location> operands;  // What it reads, then its result, then its scratch if it has any.
};

struct Header {
  std::uint32_t magic = kPayloadMagic;
  std::uint32_t version = kPayloadVersion;
  std::uint32_t size = 0;
  std::uint32_t checksum = 0;  // The CRC-32 of all bytes after this field.
  Table<Arena> arenas;
  Table<Location> inputs;
  Table<Location> outputs;
  Table<State> states;
  Table<Step> steps;
  std::uint32_t later_methods = 0;  // Payloads from before there were methods have padding here.
};

enum class Defect : std::uint32_t {
  None,
  Misaligned,
  NotAPayload,
  OtherVersion,
  Truncated,
  BadChecksum,
  OutOfBounds,
  UnknownKernel,
};

// Completes "The payload ...".
const char* describe(Defect defect);

// What belongs in Header::checksum.
std::uint32_t checksum_of(std::span<const std::byte> payload);

// Checks that the payload is whole and that every table and location lies within its bounds.
// Kernel parameters are covered by the checksum alone: a payload is trusted as code is.
Defect find_defect(std::span<const std::byte> payload);

// A view of a payload that has no defect.
class Payload {
 public:
  explicit Payload(const std::byte* start) : start_(start) {}

  const std::byte* start() const { return start_; }
  std::span<const Arena> arenas() const { return read(header().arenas); }
  std::span<const Location> inputs() const { return read(header().inputs); }
  std::span<const Location> outputs() const { return read(header().outputs); }
  std::span<const State> states() const { return read(header().states); }
  std::span<const Step> steps() const { return read(header().steps); }

  std::uint32_t method_count() const { return header().later_methods + 1; }
  Payload method(std::uint32_t index) const { return Payload(start_ + index * kHeaderStride); }
  // The longest of the methods' lists.
  std::span<const Arena> all_arenas() const {
    std::span<const Arena> longest = arenas();
    for (std::uint32_t index = 1; index < method_count(); ++index) {
      if (method(index).arenas().size() > longest.size()) longest = method(index).arenas();
    }
    return longest;
  }

  const Header& header() const { return *reinterpret_cast<const Header*>(start_); }

  template <typename T>
  std::span<const T> read(Table<T> table) const {
    return {reinterpret_cast<const T*>(start_ + table.offset), table.count};
  }

 private:
  const std::byte* start_;
};

}  // namespace paddock::runtime
