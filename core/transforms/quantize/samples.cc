#include "core/transforms/quantize/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/transforms/quantize/handovers.h"

namespace paddock::quantize {
namespace {

constexpr std::size_t kFewestToHoldOut = 16;
constexpr std::size_t kOneIn = 4;
constexpr std::size_t kStretches = 16;  // Of a sequence, whose calls make sense only in runs.

// The samples in which some float input is lowest or highest.
std::vector<std::size_t> find_extremes(const Calls& calls) {
  std::vector<std::size_t> extremes;
  for (std::size_t input = 0; input < calls.front().size(); ++input) {
    if (calls.front()[input].dtype() != ir::Dtype::Float32) continue;
    for (const float sign : {-1.0F, 1.0F}) {
      float peak = -std::numeric_limits<float>::infinity();
      std::size_t& extreme = extremes.emplace_back();
      for (std::size_t call = 0; call < calls.size(); ++call) {
        for (const float x : calls[call][input].as<float>()) {
          if (sign * x <= peak) continue;
          peak = sign * x;
          extreme = call;
        }
      }
    }
  }
  return extremes;
}

// Then a call may undo or prepare for others, as a reset does, and none can be left out.
bool branches_on_updates(const ir::Graph& graph) {
  return std::ranges::any_of(
      graph.states(), [](const ir::State& state) { return values_behind(state.next).size() > 1; });
}

}  // namespace

Samples::Samples(const Calls& all, const ir::Graph& graph)
    : all_(all), is_held_out_(all.size()), are_consecutive_(!graph.states().empty()) {
  if (all.size() < kFewestToHoldOut || branches_on_updates(graph)) return;
  const std::size_t run = are_consecutive_ ? all.size() / kStretches : 1;
  // Holds out one of every four, but not always the same one: data sets often cycle through
  // classes.
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::size_t unit = i / run;
    const std::size_t choice = are_consecutive_ ? 1 : unit / kOneIn % kOneIn;
    is_held_out_[i] = unit % kOneIn == choice;
  }
  // The samples with the extreme values always calibrate, so that the ranges cover them.
  for (const std::size_t extreme : find_extremes(all)) is_held_out_[extreme] = false;
}

std::size_t Samples::held_out() const { return std::ranges::count(is_held_out_, true); }

Calls Samples::to_judge_by(std::size_t count) const {
  Calls calls;
  for (std::size_t i = 0; i < all_.size(); ++i) {
    if (is_held_out_[i]) calls.push_back(all_[i]);
  }
  return some_of(calls.empty() ? all_ : calls, count, are_consecutive_);
}

Calls some_of(const Calls& calls, std::size_t count, bool are_consecutive) {
  count = std::min(count, calls.size());
  Calls some;
  for (std::size_t i = 0; i < count; ++i)
    some.push_back(calls[are_consecutive ? i : i * calls.size() / count]);
  return some;
}

}  // namespace paddock::quantize
