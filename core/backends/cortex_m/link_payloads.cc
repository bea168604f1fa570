#include "core/backends/cortex_m/link_payloads.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/backends/cortex_m/payload_blocks.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using runtime::Arena;
using runtime::Location;
using runtime::Payload;
using runtime::Table;

// The table of arenas that the methods share, and where each method's own went.
class SharedArenas {
 public:
  explicit SharedArenas(const std::vector<Payload>& methods) {
    std::map<std::uint32_t, Arena> planned;
    for (const Payload& method : methods) {
      for (const Arena& arena : method.arenas()) {
        if (arena.mem_id != Arena::kUnplanned) planned.emplace(arena.mem_id, arena);
      }
    }
    for (const auto& [mem_id, arena] : planned) all_.push_back(arena);
    for (const Payload& method : methods) {
      std::vector<std::uint32_t>& indices = indices_.emplace_back();
      std::uint32_t count = planned.size();
      for (const Arena& arena : method.arenas()) {
        const auto known = planned.find(arena.mem_id);
        indices.push_back(known == planned.end() ? count++ : std::distance(planned.begin(), known));
        if (indices.back() == all_.size()) all_.push_back(arena);
        all_[indices.back()].size = std::max(all_[indices.back()].size, arena.size);
      }
      counts_.push_back(count);
    }
  }

  std::vector<Arena> table_of(std::size_t method) const {
    return {all_.begin(), all_.begin() + counts_[method]};
  }
  std::uint32_t index(std::size_t method, std::uint32_t own) const { return indices_[method][own]; }

 private:
  std::vector<Arena> all_;
  std::vector<std::vector<std::uint32_t>> indices_;  // By method, and by its own index.
  std::vector<std::uint32_t> counts_;                // By method.
};

// Copies one method's tables and constants.
class MethodCopier {
 public:
  MethodCopier(Payload source, std::size_t method, const SharedArenas& arenas, Blocks& blocks)
      : source_(source), method_(method), arenas_(arenas), blocks_(blocks) {}

  runtime::Header copy() && {
    copy_constants();
    return {.arenas = add(arenas_.table_of(method_)),
            .inputs = copy(source_.header().inputs),
            .outputs = copy(source_.header().outputs),
            .states = copy(source_.header().states),
            .steps = copy(source_.header().steps)};
  }

 private:
  std::uint32_t from_own_header(std::uint32_t offset) const {
    return offset - method_ * runtime::kHeaderStride;
  }

  // Tiles read parts of a constant. Those that overlap stay one block, with their alignment.
  void copy_constants() {
    std::map<std::uint32_t, std::uint32_t> ends;  // By start.
    const auto note = [&](std::span<const Location> locations) {
      for (const auto [arena, offset, size] : locations) {
        if (arena != Location::kInPayload || size == 0) continue;
        std::uint32_t& end = ends[offset - offset % runtime::kAlignment];
        end = std::max(end, offset + size);
      }
    };
    note(source_.outputs());
    for (const runtime::Step& step : source_.steps()) note(source_.read(step.operands));
    for (auto part = ends.begin(); part != ends.end();) {
      auto [start, end] = std::pair<std::uint32_t, std::uint32_t>(*part);
      for (; part != ends.end() && part->first < end; ++part) end = std::max(end, part->second);
      constants_[start] =
          from_own_header(blocks_.add_bytes({source_.start() + start, end - start}));
    }
  }

  template <typename T>
  Table<T> add(const std::vector<T>& values) {
    const Table<T> table = blocks_.add(values);
    return {from_own_header(table.offset), table.count};
  }

  template <typename T>
  Table<T> copy(Table<T> table) {
    std::vector<T> entries;
    for (const T& entry : source_.read(table)) entries.push_back(moved(entry));
    return add(entries);
  }

  static std::byte moved(std::byte byte) { return byte; }

  Location moved(const Location& location) const {
    const auto [arena, offset, size] = location;
    if (arena != Location::kInPayload) return {arenas_.index(method_, arena), offset, size};
    if (size == 0) return {arena, 0, 0};
    const auto [start, new_start] = *std::prev(constants_.upper_bound(offset));
    return {arena, new_start + (offset - start), size};
  }

  runtime::State moved(const runtime::State& state) {
    return {moved(state.location), copy(state.initial)};
  }

  runtime::Step moved(const runtime::Step& step) {
    return {step.kernel, copy(step.parameters), copy(step.operands)};
  }

  Payload source_;
  std::size_t method_;
  const SharedArenas& arenas_;
  Blocks& blocks_;
  std::map<std::uint32_t, std::uint32_t> constants_;  // From old offsets to new ones.
};

bool share_states(Payload a, Payload b) {
  const auto place = [](const runtime::State& state) {
    return std::tuple(state.location.arena, state.location.offset, state.location.size);
  };
  return std::ranges::equal(a.states(), b.states(), {}, place, place);
}

}  // namespace

Bytes link_payloads(const std::vector<Payload>& methods) {
  const SharedArenas arenas(methods);
  Blocks blocks(methods.size());
  std::vector<runtime::Header> headers;
  for (const Payload& method : methods)
    headers.push_back(MethodCopier(method, headers.size(), arenas, blocks).copy());
  Bytes linked = std::move(blocks).finish(std::move(headers));
  const Payload whole(linked.data());
  for (std::uint32_t method = 1; method < whole.method_count(); ++method)
    ensure(share_states(whole, whole.method(method)), "the states of method {} differ", method);
  return linked;
}

}  // namespace paddock::cortex_m
