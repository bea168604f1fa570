#include "core/memory/split/chain.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace paddock::split {
namespace {

constexpr std::size_t kMaxLeadPasses = 16;

std::int32_t tiles_along(const Tiling& tiling, const Box& whole, std::size_t axis) {
  return (whole[axis].size() - 1) / tiling.tile[axis].size() + 1;
}

// The passes of one sweep, for one step.
struct Sweep {
  std::span<const Box> needs;
  std::span<Box> made;
  std::span<Box> held;
};

// Whether the needs move along the outermost axis of their hull, and along no other.
bool slides(std::span<const Box> needs, const Box& hull) {
  auto parts = needs | std::views::filter([](const Box& box) { return !box.is_empty(); });
  const Box& first = parts.front();
  const Box& last = parts.back();
  const std::size_t major = hull.major_axis();
  for (std::size_t axis = major + 1; axis < kMaxRank; ++axis) {
    if (first[axis].end <= last[axis].begin || last[axis].end <= first[axis].begin) return false;
  }
  return first[major] != last[major];
}

void roll(const Sweep& sweep, const Box& hull) {
  const auto& [needs, made, held] = sweep;
  const std::size_t axis = hull.major_axis();
  // For each pass, the first row that it or a later one needs, and the end of those made by then.
  std::vector<Range> rows(needs.size(), {hull[axis].end, hull[axis].begin});
  for (std::size_t pass = needs.size(); pass-- > 0;) {
    if (pass + 1 < needs.size()) rows[pass].begin = rows[pass + 1].begin;
    if (needs[pass].is_empty()) continue;
    rows[pass] = {std::min(rows[pass].begin, needs[pass][axis].begin), needs[pass][axis].end};
  }
  std::size_t first = 0;
  while (needs[first].is_empty()) ++first;
  std::int32_t rate = 0;
  for (std::size_t pass = first + 1; pass < rows.size(); ++pass) {
    rows[pass].end = std::max(rows[pass].end, rows[pass - 1].end);
    rate = std::max(rate, rows[pass].end - rows[pass - 1].end);
  }
  // The first need includes a window's height. Making it at once would swell every earlier buffer.
  for (std::size_t pass = first; pass > 0 && rate > 0; --pass) {
    rows[pass - 1].end = std::max(rows[pass].end - rate, hull[axis].begin);
  }

  std::int32_t done = hull[axis].begin;
  for (std::size_t pass = 0; pass < rows.size(); ++pass) {
    made[pass] = hull.with(axis, {std::max(done, rows[pass].begin), rows[pass].end});
    if (!made[pass].is_empty()) {
      held[pass] = hull.with(axis, rows[pass]);
      done = rows[pass].end;
    } else if (pass > 0) {
      held[pass] = held[pass - 1];
    }
  }
}

void recompute(const Sweep& sweep) {
  Box held;
  for (std::size_t pass = 0; pass < sweep.needs.size(); ++pass) {
    if (!held.contains(sweep.needs[pass])) held = sweep.made[pass] = sweep.needs[pass];
    sweep.held[pass] = held;
  }
}

// Whether the boxes are the whole tensor's elements, in order.
bool covers(std::span<const Box> boxes, const Box& whole) {
  std::int64_t end = 0;
  for (const Box& box : boxes) {
    if (box.is_empty()) continue;
    if (box.start_in(whole) != end || !box.is_contiguous_in(whole)) return false;
    end += box.elements();
  }
  return end == whole.elements();
}

// The rows that a pass moves to the start of a rolling buffer.
Box moved_rows(const Link& link, std::size_t pass) {
  const Box& held = link.held[pass];
  const Box& made = link.made[pass];
  if (link.storage != Storage::Rolling || made.is_empty() || made == held) return {};
  const std::size_t axis = held.major_axis();
  if (link.held[pass - 1][axis].begin == held[axis].begin) return {};
  return held.with(axis, {held[axis].begin, made[axis].begin});
}

}  // namespace

std::int64_t Tiling::count(const Box& whole) const {
  std::int64_t tiles = 1;
  for (std::size_t along = 0; along < kMaxRank; ++along) tiles *= tiles_along(*this, whole, along);
  return tiles;
}

Chain::Chain(const Network& network, StepId last, const Tiling& tiling)
    : network_(network), last_(last), tiling_(tiling) {
  const Box& whole = network.tensors[network.steps[last].result].whole;
  const std::size_t tiles = tiles_along(tiling, whole, tiling.axis);
  sweeps_ = tiling.count(whole) / tiles;
  lead_passes_ = std::min(tiles, kMaxLeadPasses);
  sweep_passes_ = lead_passes_ + tiles;
}

void Chain::place_tiles(Link& link) const {
  const Box& whole = network_.tensors[network_.steps[last_].result].whole;
  const auto range = [&](std::size_t axis, std::size_t index) {
    const std::int32_t size = tiling_.tile[axis].size();
    const auto begin = static_cast<std::int32_t>(index) * size;
    return Range{begin, begin + std::min(size, whole[axis].end - begin)};
  };
  for (std::size_t sweep = 0; sweep < sweeps_; ++sweep) {
    Box tile;
    for (std::size_t axis = kMaxRank, rest = sweep; axis-- > 0;) {
      const std::size_t count = axis == tiling_.axis ? 1 : tiles_along(tiling_, whole, axis);
      tile[axis] = range(axis, rest % count);
      rest /= count;
    }
    for (std::size_t pass = lead_passes_; pass < sweep_passes_; ++pass) {
      link.made[sweep * sweep_passes_ + pass] =
          tile.with(tiling_.axis, range(tiling_.axis, pass - lead_passes_));
    }
  }
  link.storage = Storage::Whole;
}

bool Chain::meet_needs(Link& link) const {
  const TensorId result = network_.steps[link.step].result;
  const auto found = needs_.find(result);
  if (found == needs_.end()) return false;
  const std::span<const Box> needs = found->second;
  for (std::size_t start = 0; start < passes(); start += sweep_passes_) {
    const Sweep sweep{needs.subspan(start, sweep_passes_),
                      std::span(link.made).subspan(start, sweep_passes_),
                      std::span(link.held).subspan(start, sweep_passes_)};
    Box hull;
    for (const Box& need : sweep.needs) hull.include(need);
    if (!hull.is_empty() && slides(sweep.needs, hull)) {
      roll(sweep, hull);
    } else {
      recompute(sweep);
    }
  }
  if (network_.tensors[result].last_read > last_) {
    link.storage = Storage::Whole;
    return covers(link.made, network_.tensors[result].whole);
  }
  for (std::size_t pass = 0; pass < passes(); ++pass) {
    const bool is_used = !needs[pass].is_empty() || !link.made[pass].is_empty();
    if (is_used && link.held[pass] != link.made[pass]) link.storage = Storage::Rolling;
  }
  return true;
}

bool Chain::trace_reads(Link& link) {
  const Network::Step& step = network_.steps[link.step];
  std::vector<std::vector<Box>*> needs;
  for (const TensorId source : step.sources) {
    needs.push_back(&needs_.try_emplace(source, passes()).first->second);
  }
  link.sources.resize(needs.size());
  double row_share = 0;
  std::vector<Box> boxes;
  for (std::size_t pass = 0; pass < passes(); ++pass) {
    if (link.made[pass].is_empty()) continue;
    if (!step.stage->trace(link.made[pass], boxes)) return false;
    row_share = std::max(row_share, step.stage->row_share(boxes).value_or(1));
    for (std::size_t index = 0; index < needs.size(); ++index) {
      const Network::Tensor& tensor = network_.tensors[step.sources[index]];
      const std::int64_t bytes = boxes[index].elements() * tensor.width;
      Link::Source& source = link.sources[index];
      (*needs[index])[pass].include(boxes[index]);
      source.bytes_read += bytes;
      if (bytes > source.largest_strided_bytes && !boxes[index].is_contiguous_in(tensor.whole)) {
        source.largest_strided_bytes = bytes;
      }
    }
  }
  link.likely_scratch_bytes = std::llround(row_share * static_cast<double>(step.scratch_bytes));
  for (std::size_t index = 0; index < needs.size(); ++index) {
    if (step.stage->reads_strided(index)) link.sources[index].largest_strided_bytes = 0;
  }
  return true;
}

void Chain::count_writes(Link& link) const {
  const Network::Tensor& result = network_.tensors[network_.steps[link.step].result];
  if (link.storage == Storage::Whole) link.held.assign(passes(), result.whole);
  std::int64_t largest_strided = 0;
  for (std::size_t pass = 0; pass < passes(); ++pass) {
    const Box& made = link.made[pass];
    if (made.is_empty()) continue;
    const std::int64_t bytes = made.elements() * result.width;
    ++link.calls;
    link.bytes_made += bytes;
    link.buffer_bytes = std::max(link.buffer_bytes, link.held[pass].elements() * result.width);
    const bool is_strided = !made.is_contiguous_in(link.held[pass]);
    const std::int64_t moved =
        is_strided ? bytes : moved_rows(link, pass).elements() * result.width;
    link.moves += moved > 0 ? 1 : 0;
    link.bytes_moved += moved;
    if (is_strided) largest_strided = std::max(largest_strided, bytes);
  }
  link.likely_scratch_bytes += largest_strided;
}

bool Chain::extend() {
  if (first() == 0 || links_.size() == kMaxChainSteps) return false;
  Link link{.step = first() - 1};
  if (!network_.steps[link.step].stage) return false;
  link.made.resize(passes());
  link.held.resize(passes());
  if (links_.empty()) {
    place_tiles(link);
  } else if (!meet_needs(link)) {
    return false;
  }
  if (!trace_reads(link)) return false;
  count_writes(link);
  if (link.calls == 0) return false;
  needs_.erase(network_.steps[link.step].result);
  links_.push_back(std::move(link));
  return true;
}

std::optional<StepId> Chain::writer_of(TensorId tensor) const {
  const std::optional<StepId> writer = network_.tensors[tensor].writer;
  return writer >= first() && writer <= last_ ? writer : std::nullopt;
}

std::vector<TensorId> Chain::sources() const {
  const auto keys = std::views::keys(needs_);
  return {keys.begin(), keys.end()};
}

std::int64_t Chain::overlap_distance(TensorId source) const {
  const Network::Step& step = network_.steps[last_];
  const Network::Tensor& input = network_.tensors[source];
  const Network::Tensor& result = network_.tensors[step.result];
  // Other steps have read their share of a pass before the last one writes.
  const bool reads_while_writing = std::ranges::count(step.sources, source) > 0;
  const std::vector<Box>& needs = needs_.at(source);
  std::int64_t unread = INT64_MAX;
  std::int64_t distance = 0;
  for (std::size_t pass = passes(); pass-- > 0;) {
    const std::int64_t unread_later = unread;
    if (!needs[pass].is_empty()) {
      unread = std::min(unread, needs[pass].start_in(input.whole) * input.width);
    }
    const Box& made = links_.front().made[pass];
    if (made.is_empty()) continue;
    const std::int64_t written = made.end_in(result.whole) * result.width;
    distance = std::max(distance, written - (reads_while_writing ? unread : unread_later));
  }
  return distance;
}

void Chain::add_actions(StepId id, std::size_t pass, std::vector<Action>& actions) const {
  const Link& own = link(id);
  if (own.made[pass].is_empty()) return;
  const Network::Step& step = network_.steps[id];
  if (const Box rows = moved_rows(own, pass); !rows.is_empty()) {
    actions.push_back(
        {id, {{step.result, rows, own.held[pass - 1]}}, {step.result, rows, own.held[pass]}});
  }
  std::vector<Box> boxes;
  step.stage->trace(own.made[pass], boxes);
  Action action{.step = id, .write = {step.result, own.made[pass], own.held[pass]}};
  for (const TensorId source : step.sources) {
    const std::optional<StepId> writer = writer_of(source);
    action.reads.push_back({source, boxes[action.reads.size()],
                            writer ? link(*writer).held[pass] : network_.tensors[source].whole});
  }
  actions.push_back(std::move(action));
}

std::vector<Action> Chain::actions() const {
  std::vector<Action> actions;
  for (std::size_t pass = 0; pass < passes(); ++pass) {
    for (StepId step = first(); step <= last_; ++step) add_actions(step, pass, actions);
  }
  return actions;
}

}  // namespace paddock::split
