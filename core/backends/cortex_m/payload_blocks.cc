#include "core/backends/cortex_m/payload_blocks.h"

#include <cstring>
#include <utility>

#include "core/support/error.h"

namespace paddock::cortex_m {

std::uint32_t addressable(std::uint64_t bytes, std::string_view what) {
  if (!std::in_range<std::int32_t>(bytes)) {
    throw does_not_fit("{} takes {} bytes, more than a Cortex-M can address", what, bytes)
        .remedy("Use a smaller model, batch or input.");
  }
  return static_cast<std::uint32_t>(bytes);
}

std::uint32_t Blocks::add_bytes(ByteView block) {
  const std::size_t hash = std::hash<std::string_view>()(text_of(block));
  const auto [first, last] = offsets_.equal_range(hash);
  for (auto known = first; known != last; ++known) {
    if (text_of(bytes_).substr(known->second).starts_with(text_of(block))) return known->second;
  }
  bytes_.resize((bytes_.size() + runtime::kAlignment - 1) & ~std::size_t{runtime::kAlignment - 1});
  const auto offset = static_cast<std::uint32_t>(bytes_.size());
  bytes_.insert(bytes_.end(), block.begin(), block.end());
  offsets_.emplace(hash, offset);
  return offset;
}

// A checksum covers the later headers, so the last comes first.
Bytes Blocks::finish(std::vector<runtime::Header> headers) && {
  for (std::size_t method = headers.size(); method-- > 0;) {
    const std::span payload = std::span(bytes_).subspan(method * runtime::kHeaderStride);
    runtime::Header& header = headers[method];
    header.size = addressable(payload.size(), "the program's constant data");
    header.later_methods = headers.size() - 1 - method;
    std::memcpy(payload.data(), &header, sizeof(header));
    header.checksum = runtime::checksum_of(payload);
    std::memcpy(payload.data(), &header, sizeof(header));
  }
  return std::move(bytes_);
}

}  // namespace paddock::cortex_m
