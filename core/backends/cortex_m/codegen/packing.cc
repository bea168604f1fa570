#include "core/backends/cortex_m/codegen/packing.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/backends/cortex_m/filters.h"

namespace paddock::cortex_m::codegen {
namespace {

using runtime::WeightFormat;

std::vector<std::int8_t> weights_of(ir::Value node, const Window& window, std::int64_t filter,
                                    std::int64_t unit) {
  const std::vector<std::int8_t> patch = patch_weights(node, window, filter);
  // A depthwise routine skips the gaps of a dilated filter.
  const std::int64_t run = window.depthwise ? window.y.taps : window.channels;
  const std::int64_t runs = window.depthwise ? window.x.taps : window.patch_size() / run;
  const std::int64_t run_pitch = window.depthwise ? window.x.dilation * window.y.extent() : run;
  const std::int64_t step = window.depthwise ? window.y.dilation : 1;
  const std::int64_t padded = runtime::round_up(int32(run), int32(unit));
  std::vector<std::int8_t> weights(runs * padded);
  for (std::int64_t outer = 0; outer < runs; ++outer) {
    for (std::int64_t inner = 0; inner < run; ++inner) {
      weights[outer * padded + inner] = patch[outer * run_pitch + inner * step];
    }
  }
  return weights;
}

template <typename T>
void add_at(std::byte* place, std::int64_t value) {
  T sum = 0;
  std::memcpy(&sum, place, sizeof(T));
  sum = static_cast<T>(sum + value);
  std::memcpy(place, &sum, sizeof(T));
}

// Of a filter's three columns.
std::vector<int> winograd_weights(const std::vector<std::int8_t>& weights) {
  const std::size_t column = weights.size() / 3;
  std::vector<int> phases(4 * column);
  for (std::size_t at = 0; at < column; ++at) {
    const int a = weights[at];
    const int b = weights[column + at];
    const int c = weights[2 * column + at];
    for (std::size_t to = at; const int weight : {2 * a, a + b + c, a - b + c, 2 * c}) {
      phases[std::exchange(to, to + column)] = weight;
    }
  }
  return phases;
}

void pack_weights(const Filter& filter, const runtime::FilterPacking& packing, int lane,
                  std::byte* group) {
  std::vector<int> weights(filter.weights.begin(), filter.weights.end());
  if (packing.format == WeightFormat::Winograd) weights = winograd_weights(filter.weights);
  weights.resize(packing.depth);
  for (int index = 0; index < packing.depth; ++index) {
    const int weight = weights[index];
    std::byte* place = group + packing.weight_at(lane, index);
    // The lower filter of an overlaid pair borrows from the upper one.
    if (packing.weight_size() == 2 || (packing.format == WeightFormat::Overlaid && lane % 2 != 0)) {
      add_at<std::int16_t>(place, weight);
    } else {
      add_at<std::int8_t>(place, weight + (packing.format == WeightFormat::Crossed ? 128 : 0));
    }
  }
}

}  // namespace

std::int64_t Filter::reach() const {
  return 128 * std::transform_reduce(weights.begin(), weights.end(), std::int64_t{0}, std::plus(),
                                     [](int weight) { return std::abs(weight); });
}

std::vector<Filter> filters_of(const Narrowed& narrowed, const Window& window, std::int64_t unit) {
  const ir::Ints biases = narrowed.source.operand(2).constant()->ints();
  std::vector<Filter> filters;
  for (std::int64_t index = 0; index < window.filters; ++index) {
    Filter filter{.weights = weights_of(narrowed.source, window, index, unit),
                  .scaling = narrowed.scaling(index)};
    // Padding holds the zero point, so the same correction serves every patch.
    filter.bias = biases[biases.size() > 1 ? index : 0] -
                  window.zero_point * std::accumulate(filter.weights.begin(), filter.weights.end(),
                                                      std::int64_t{0});
    filters.push_back(std::move(filter));
  }
  return filters;
}

bool suit_routines(const std::vector<Filter>& filters) {
  return std::ranges::all_of(filters, [](const Filter& filter) {
    return filter.scaling.exponent < 0 && std::abs(filter.bias) + filter.reach() < 1 << 29;
  });
}

bool suit(const std::vector<Filter>& filters, WeightFormat format) {
  return std::ranges::all_of(filters, [&](const Filter& filter) {
    const std::vector<std::int8_t>& weights = filter.weights;
    if (format == WeightFormat::Overlaid) {
      // 256 times a weight, with a borrow, must fit in an int16, and 256 times a sum in an int32.
      return std::ranges::count(weights, INT8_MIN) == 0 && filter.reach() < 1 << 23;
    }
    // Two products must fit in an int16, which only two of -128 times -128 do not.
    for (std::size_t at = 0; format == WeightFormat::Crossed && at + 1 < weights.size(); at += 2) {
      if (weights[at] == INT8_MIN && weights[at + 1] == INT8_MIN) return false;
    }
    return true;
  });
}

bool share_scaling(const std::vector<Filter>& filters) {
  return std::ranges::all_of(filters, [&](const Filter& filter) {
    return filter.scaling.multiplier == filters[0].scaling.multiplier &&
           filter.scaling.exponent == filters[0].scaling.exponent;
  });
}

Bytes pack(const std::vector<Filter>& filters, const runtime::Routine& routine) {
  const runtime::FilterPacking& packing = routine.packing;
  const std::int32_t count = int32(std::ssize(filters));
  Bytes bytes(static_cast<std::size_t>(packing.groups(count)) * packing.group_size());
  for (int index = 0; index < packing.groups(count); ++index) {
    std::byte* group = &bytes[static_cast<std::size_t>(index) * packing.group_size()];
    for (int lane = 0; lane < packing.group_filters; ++lane) {
      const Filter& filter = filters[packing.first_filter(index, count) + lane];
      pack_weights(filter, packing, lane, group);
      const auto put = [&](int at, std::int64_t word) {
        add_at<std::int32_t>(group + at + 4 * routine.word_of(lane), word);
      };
      put(packing.biases_at(), filter.bias * (routine.doubles_sums() ? 2 : 1));
      if (packing.shares_scaling) continue;
      put(packing.multipliers_at(), filter.scaling.multiplier);
      put(packing.shifts_at(), routine.stored_shift(filter.scaling.exponent));
    }
  }
  return bytes;
}

}  // namespace paddock::cortex_m::codegen
