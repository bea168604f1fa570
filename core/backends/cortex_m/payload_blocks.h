#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/runtime/payload.h"
#include "core/support/bytes.h"

namespace paddock::cortex_m {

// Throws DoesNotFit for more than 2 GiB.
std::uint32_t addressable(std::uint64_t bytes, std::string_view what);

// A payload's bytes. Equal blocks are stored once, as the weights of an unrolled loop are.
class Blocks {
 public:
  explicit Blocks(std::size_t methods = 1) : bytes_(methods * runtime::kHeaderStride) {}

  // The offset counts from the first header.
  template <typename T>
  runtime::Table<T> add(const std::vector<T>& values) {
    return {.offset = add_bytes(std::as_bytes(std::span(values))),
            .count = static_cast<std::uint32_t>(values.size())};
  }
  std::uint32_t add_bytes(ByteView block);

  std::uint64_t size() const { return bytes_.size(); }

  // Takes a header for each method, and fills in what depends on the other bytes.
  Bytes finish(std::vector<runtime::Header> headers) &&;

 private:
  Bytes bytes_;
  std::unordered_multimap<std::size_t, std::uint32_t> offsets_;  // By the hash of a block.
};

}  // namespace paddock::cortex_m
