// First-fit and skyline heuristics give a plan. Exact searches then bisect between the best plan
// and a lower bound: one orders pairs of buffers and learns from conflicts, and the other, after
// MiniMalloc, builds upwards from address zero.
#include "core/memory/solver/packer.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/memory/solver/first_fit.h"
#include "core/memory/solver/order_search.h"
#include "core/memory/solver/skyline_search.h"
#include "core/memory/solver/sweep.h"
#include "core/memory/solver/window.h"

namespace paddock::solver {
namespace {

// Limits on the pairs of pieces that are alive together, which these methods pay for one by one.
constexpr std::uint64_t kMaxPairsToSearch = 2'000'000;
constexpr std::uint64_t kMaxPairsToFitPlain = 200'000;
constexpr std::uint64_t kMaxPairsToFitShaped = 20'000'000;

// With up to this many pairs for each piece, searching orders is as promising as searching
// skylines.
constexpr std::uint64_t kNarrow = 8;

constexpr std::uint64_t kLeastProbeWork = 100'000;

constexpr std::array<Section, 2> kWindowWidths{16, 64};
constexpr std::uint64_t kMaxWorkOnWindow = 1'000'000;

constexpr auto kSweeps = std::to_array<SweepWeights>(
    {{1, 0}, {0.3, 5}, {0.3, -7}, {0.2, 0}, {0.01, 0}, {0.5, 3}, {2, -3}, {100, 0}});
constexpr std::uint64_t kSweepWorkPerBox = 500;

Offset grain_of(const Packing& packing, bool plain) {
  Offset grain = plain ? 0 : packing.alignment;
  for (const Block& block : packing.blocks) {
    grain = std::gcd(grain, std::gcd(block.extent, block.pin.value_or(0)));
    if (block.alignment != packing.alignment) grain = std::gcd(grain, block.alignment);
  }
  return std::max(grain, packing.alignment);
}

}  // namespace

Packer::Packer(const Packing& packing)
    : permanent_(packing),
      boxes_(packing_),
      plain_(is_plain(packing_)),
      pairs_(count_pairs(packing_)),
      grain_(grain_of(packing_, plain_)),
      lower_bound_(load_bound(packing_)) {
  const bool free = plain_ && std::ranges::all_of(boxes_.all(), &Box::is_free);
  if (pairs_ <= (free ? kMaxPairsToFitPlain : kMaxPairsToFitShaped)) {
    keep_if_lower(first_fit_by_size(packing_));
    if (!plain_ && height_ > lower_bound_) layered_ = pin_long_lived(packing_);
  }
  if (height_ > lower_bound_) keep_if_lower(sweep(boxes_, kSweeps[sweeps_++]));
}

void Packer::offer(Offsets offsets) { keep_if_lower(permanent_.to_rest(std::move(offsets))); }

void Packer::keep_if_lower(Offsets offsets) {
  if (const Offset height = height_of(packing_, offsets); height < height_) {
    height_ = height;
    offsets_ = std::move(offsets);
  }
}

bool Packer::fit(Offset capacity, Budget budget) {
  capacity -= permanent_.height();
  if (capacity >= lower_bound_) sweep_down_to(capacity, budget);
  for (std::uint64_t work = first_probe_work();
       lower_bound_ <= capacity && capacity < height_ && can_search(budget); work += work / 2) {
    probe(align_down(capacity, grain_), budget.part(work));
  }
  return height_ <= capacity;
}

void Packer::minimize(Budget budget) {
  sweep_down_to(lower_bound_, budget);
  if (!plain_) bound_by_windows(budget.part(budget.left() / 3));
  bisect(budget);
}

// Bisects in rounds, each starting at the bound because most problems reach it. A height that stays
// undecided counts as too low until the next round, which gives every probe more work.
void Packer::bisect(Budget& budget) {
  for (std::uint64_t work = first_probe_work(); lower_bound_ < height_ && can_search(budget);
       work *= 2) {
    Offset low = lower_bound_;
    for (Offset height = low; low < height_ && can_search(budget);
         height = align_down(std::midpoint(low, height_), grain_)) {
      probe(height, budget.part(std::min(work, budget.left() / 4 + kLeastProbeWork)));
      if (height_ > height) low = height + grain_;
    }
  }
}

// Within a window, long-lived buffers are permanent, and the chain of layers above them is easy.
void Packer::bound_by_windows(Budget budget) {
  for (const Section width : kWindowWidths) {
    if (width >= packing_.sections() || lower_bound_ == height_) return;
    for (const Span window : windows_by_load(packing_, width)) {
      if (lower_bound_ == height_ || !can_search(budget)) return;
      Packer packer(cut_window(packing_, window));
      budget.spend(packing_.blocks.size() + kSweepWorkPerBox * packer.packing_.blocks.size());
      Budget part = budget.part(kMaxWorkOnWindow);
      if (packer.fit(lower_bound_, part.part(kMaxWorkOnWindow / 4))) continue;
      packer.bisect(part);
      lower_bound_ = std::max(lower_bound_, packer.lower_bound());
    }
  }
}

// Sweeps see only boxes, so more of them help only if the boxes' load is below the plan.
void Packer::sweep_down_to(Offset goal, Budget& budget) {
  if (height_ <= goal || std::ranges::max(boxes_.loads()) >= height_) return;
  while (height_ > goal && sweeps_ < kSweeps.size() && !budget.exhausted()) {
    keep_if_lower(sweep(boxes_, kSweeps[sweeps_++]));
    budget.spend(kSweepWorkPerBox * boxes_.all().size());
  }
}

bool Packer::can_search(Budget& budget) const {
  return pairs_ <= kMaxPairsToSearch && !budget.exhausted();
}

// About enough for a search that meets few dead ends.
std::uint64_t Packer::first_probe_work() const { return kLeastProbeWork + 400 * pairs_; }

void Packer::probe(Offset height, Budget budget) {
  Verdict verdict = search(height, budget);
  if (verdict.kind == Verdict::Fits) keep_if_lower(std::move(verdict.offsets));
  if (verdict.kind == Verdict::Impossible) lower_bound_ = height + grain_;
}

// A search of a simplified problem can find a plan, but proves nothing when it finds none.
Verdict Packer::search(Offset height, Budget& budget) {
  const std::uint64_t seed = ++probes_;
  if (!plain_ || pairs_ <= kNarrow * packing_.pieces.size()) {
    if (layered_) {
      Budget part = budget.part(budget.left() / 2);
      Verdict verdict = search_orders(*layered_, height, part);
      if (verdict.kind == Verdict::Fits) return verdict;
    }
    Budget part = budget.part(budget.left() / 4 * (plain_ ? 2 : 3));
    Verdict verdict = search_orders(packing_, height, part);
    if (verdict.kind != Verdict::Undecided) return verdict;
  }
  Budget part = budget.part(budget.left() / 4);
  if (const Boxes merged = boxes_.merged(part); merged.all().size() < boxes_.all().size()) {
    Verdict verdict = search_skylines(merged, height, seed, part);
    if (verdict.kind == Verdict::Fits) return verdict;
  }
  Verdict verdict = search_skylines(boxes_, height, seed, budget);
  return plain_ || verdict.kind == Verdict::Fits ? verdict : Verdict{};
}

}  // namespace paddock::solver
