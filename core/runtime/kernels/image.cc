// Pools and resizing.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "core/runtime/fused.h"
#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/clamp.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace simd {
namespace {

// The part of a window that lies on the input, along one axis.
struct Extent {
  std::int32_t offset;
  std::int32_t count;
  std::int32_t pitch;
};

Extent extent_at(const PoolAxis& axis, std::int32_t position) {
  const std::int32_t start = position * axis.stride - axis.pad;
  const std::int32_t first = std::max<std::int32_t>(start, 0);
  const std::int32_t end = std::min(start + axis.kernel, axis.input_size);
  return {.offset = first * axis.input_pitch, .count = end - first, .pitch = axis.input_pitch};
}

template <typename T>
struct Window {
  const T* corner;
  Extent y;
  Extent x;

  // Folds combine(so far, tap) over the taps of these channels.
  template <typename Lanes, typename Combine>
  [[gnu::always_inline]] Lanes fold(std::int32_t channel, Lanes lanes, Combine combine) const {
    assume(y.count > 0 && x.count > 0);
    PADDOCK_NO_UNROLL
    for (std::int32_t row = 0; row < y.count; ++row) {
      const T* tap = skip_bytes(corner + channel, row * y.pitch);
      PADDOCK_NO_UNROLL
      for (std::int32_t column = 0; column < x.count; ++column, tap = skip_bytes(tap, x.pitch)) {
        lanes = combine(lanes, tap);
      }
    }
    return lanes;
  }
};

// Calls reduce(pool, window, result) for each pixel of the result, in order. The parameters start
// with a Pool.
template <typename T, typename Result = T, typename Reduce>
PADDOCK_INLINE Status for_each_window(const Operands& operands, Reduce reduce) {
  const auto pool = in_registers(operands.parameters<Pool>());
  const T* image = skip_bytes(operands.at<T>(0), pool.source_offset);
  Result* result = operands.at<Result>(1);
  for (std::int32_t n = 0; n < pool.images; ++n, image = skip_bytes(image, pool.image_pitch)) {
    for (std::int32_t row = 0; row < pool.y.output_size; ++row) {
      Window<T> window = {.corner = nullptr, .y = extent_at(pool.y, row), .x = {}};
      for (std::int32_t column = 0; column < pool.x.output_size; ++column) {
        window.x = extent_at(pool.x, column);
        window.corner = skip_bytes(image, window.y.offset + window.x.offset);
        // A window of whole rows is one line.
        Window<T> walk = window;
        if (walk.y.pitch == walk.x.count * walk.x.pitch)
          walk.x.count *= std::exchange(walk.y.count, 1);
        reduce(pool, walk, result);
        result += pool.channels;
      }
    }
  }
  return Status::Ok;
}

template <typename T>
Status pool_largest(const Operands& operands) {
  return for_each_window<T>(operands, [](const Pool& pool, const Window<T>& window, T* result) {
    for_lanes(pool.channels, [&](std::int32_t channel, Active on) {
      const auto larger = [&](auto x, const T* tap) { return max(x, load(tap, on)); };
      store(result + channel, window.fold(channel, load(window.corner + channel, on), larger), on);
    });
  });
}

// TOSA's reciprocal_scale.
Scaling division_by(std::int32_t count) {
  const int bits = std::bit_width(static_cast<std::uint32_t>(count - 1));
  const std::int64_t numerator = ((std::int64_t{1} << 30) + 1) << bits;
  return Scaling::of(static_cast<std::int32_t>(numerator / count), 30 + bits);
}

// The commonest pool of all, without the cost of finding each window's extent.
[[gnu::noinline]] Status pool_largest_of_four(const Operands& operands) {
  const auto& pool = operands.parameters<Pool>();
  const std::int32_t channels = pool.channels;
  const std::int32_t right = pool.x.input_pitch;
  const std::int32_t down = pool.y.input_pitch;
  const std::int32_t step = pool.x.stride * right;
  std::int8_t* result = operands.at(1);
  assume(channels > 0);
  for (std::int32_t n = 0; n < pool.images; ++n) {
    for (std::int32_t row = 0; row < pool.y.output_size; ++row) {
      const std::int8_t* corner =
          operands.at(0) + pool.source_offset + n * pool.image_pitch + row * pool.y.stride * down;
      PADDOCK_NO_UNROLL
      for (std::int32_t left = pool.x.output_size; left > 0; --left) {
        for_byte_lanes(channels, [&](std::int32_t at, auto on) {
          const auto of_row = [&](const std::int8_t* tap) {
            return max_bytes(load_bytes(tap, on), load_bytes(tap + right, on));
          };
          store_bytes(result + at, max_bytes(of_row(corner + at), of_row(corner + down + at)), on);
        });
        corner += step;
        result += channels;
      }
    }
  }
  return Status::Ok;
}

bool has_whole_pairs(const PoolAxis& axis) {
  return axis.kernel == 2 && axis.pad == 0 &&
         (axis.output_size - 1) * axis.stride + axis.kernel <= axis.input_size;
}

using Totals = std::array<std::int32_t, ColumnSums::kCount>;

// Adds a window's bytes in a few channels to `totals`. Most of that is done in 16 bits.
[[gnu::noinline]] void add_columns(const Window<std::int8_t>& window, std::int32_t channel,
                                   Totals& totals) {
  constexpr std::int32_t kMostTaps = 256;
  const std::int32_t pitch = window.x.pitch;
  for (std::int32_t row = 0; row < window.y.count; ++row) {
    const std::int8_t* tap = window.corner + channel + row * window.y.pitch;
    for (std::int32_t left = window.x.count; left > 0; left -= kMostTaps) {
      ColumnSums sums;
      PADDOCK_NO_UNROLL
      for (std::int32_t taps = std::min(left, kMostTaps); taps > 0; --taps, tap += pitch)
        sums.add_row(tap);
      std::array<std::int16_t, ColumnSums::kCount> part;
      sums.write(part.data());
      for_lanes(ColumnSums::kCount, [&](std::int32_t at, Active on) {
        store(&totals[at], add(load(&totals[at], on), load(&part[at], on)), on);
      });
    }
  }
}

// Calls write(channel, sums, active) for all channels of a window, in order.
template <typename T, typename Write>
PADDOCK_INLINE void sum_window(const Window<T>& window, std::int32_t channels, Write write) {
  std::int32_t done = 0;
  if constexpr (sizeof(T) == 1) {
    constexpr std::int32_t kFewTaps = 12;
    for (; window.x.count > kFewTaps && done + ColumnSums::kCount <= channels;
         done += ColumnSums::kCount) {
      Totals totals = {};
      add_columns(window, done, totals);
      PADDOCK_NO_UNROLL
      for (std::int32_t at = 0; at < ColumnSums::kCount; at += kLanes)
        write(done + at, load(&totals[at]), first_lanes(kLanes));
    }
  }
  for_lanes(channels - done, [&](std::int32_t at, Active on) {
    const auto with_tap = [&](auto x, const T* tap) { return add(x, load(tap, on)); };
    write(done + at, window.fold(done + at, LanesOf<T>{}, with_tap), on);
  });
}

// `scaling_for` takes the number of taps in a window.
template <typename T, typename Result, typename ScalingFor>
Status pool_integers(const Operands& operands, ScalingFor scaling_for) {
  std::int32_t count = 0;
  Scaling scaling;
  return for_each_window<T, Result>(
      operands, [&](const Pool& pool, const Window<T>& window, Result* result) {
        if (count != window.y.count * window.x.count) {
          count = window.y.count * window.x.count;
          scaling = scaling_for(count);
        }
        sum_window(window, pool.channels, [&](std::int32_t channel, Words sums, Active on) {
          const Words means = scale(add(sums, splat(-count * pool.input_zero_point)), scaling);
          store(result + channel, narrow(means, pool.narrowing), on);
        });
      });
}

template <typename T>
Status pool_sums(const Operands& operands) {
  const auto& parameters = operands.parameters<SumPool>();
  const auto given = [&](std::int32_t) { return parameters.scaling; };
  return parameters.result_width == 1 ? pool_integers<T, std::int8_t>(operands, given)
                                      : pool_integers<T, std::int16_t>(operands, given);
}

// Calls compute(resize, image, row, column, result) for each pixel of the result. The parameters
// start with a Resize.
template <typename Compute>
PADDOCK_INLINE Status for_each_sample(const Operands& operands, std::int32_t result_width,
                                      Compute compute) {
  const auto resize = in_registers(operands.parameters<Resize>());
  const std::span rows(operands.at<const Sample>(1), operands.size(1) / sizeof(Sample));
  const std::span columns(operands.at<const Sample>(2), operands.size(2) / sizeof(Sample));
  const std::int8_t* image = operands.at(0);
  std::int8_t* result = operands.at(3);
  assume(resize.channels > 0);
  for (std::int32_t n = 0; n < resize.images; ++n, image += resize.image_pitch) {
    for (const Sample& row : rows) {
      for (const Sample& column : columns) {
        compute(resize, image, row, column, result);
        result += resize.channels * result_width;
      }
    }
  }
  return Status::Ok;
}

// Integer weights add up to the unit, and float ones to 1.
template <typename T>
auto weights_of(const Sample& sample) {
  if constexpr (std::is_integral_v<T>) {
    return std::array{sample.unit - sample.distance, sample.distance};
  } else {
    const float fraction = static_cast<float>(sample.distance) / static_cast<float>(sample.unit);
    return std::array{1 - fraction, fraction};
  }
}

template <typename T, typename Result = T>
[[gnu::noinline]] Status interpolate_image(const Operands& operands, std::int32_t offset = 0) {
  const Narrowing& narrowing = operands.parameters<Resize>().narrowing;
  const std::int32_t zero_point = in_registers(narrowing.zero_point);
  const auto interpolate = [=](const Resize& resize, const std::int8_t* image, const Sample row,
                               const Sample column, std::int8_t* result) {
    const auto down = weights_of<T>(row);
    const auto across = weights_of<T>(column);
    for_lanes(resize.channels, [&](std::int32_t at, Active on) {
      LanesOf<T> sum = {};
      if constexpr (std::is_integral_v<T>) sum = splat(offset);
      PADDOCK_UNROLL
      for (std::int32_t corner = 0; corner < 4; ++corner) {
        const std::int8_t* pixel = image + row.offsets[corner / 2] + column.offsets[corner % 2];
        sum = multiply_add(load(reinterpret_cast<const T*>(pixel) + at, on),
                           splat(down[corner / 2] * across[corner % 2]), sum);
      }
      if constexpr (std::is_integral_v<T>)
        sum = saturate<Result>(add(scale(sum, resize.scaling), splat(zero_point)));
      store(reinterpret_cast<Result*>(result) + at, sum, on);
    });
  };
  for_each_sample(operands, sizeof(Result), interpolate);
  if constexpr (std::is_integral_v<T>)
    clamp_results(operands.at(3), operands.size(3), sizeof(Result), narrowing);
  return Status::Ok;
}

template <typename T>
Status interpolate_rescaled(const Operands& operands) {
  const auto& [resize, offset, result_width] = operands.parameters<ResizeRescaled>();
  return result_width == 1 ? interpolate_image<T, std::int8_t>(operands, offset)
                           : interpolate_image<T, std::int16_t>(operands, offset);
}

}  // namespace
}  // namespace simd

Status max_pool_kernel(const Operands& operands) {
  using namespace simd;
  const auto& given = operands.parameters<Pool>();
  if (has_whole_pairs(given.y) && has_whole_pairs(given.x)) return pool_largest_of_four(operands);
  return for_each_window<std::int8_t>(
      operands, [](const Pool& pool, const Window<std::int8_t>& window, std::int8_t* result) {
        for_byte_lanes(pool.channels, [&](std::int32_t channel, auto on) {
          const auto larger = [&](Bytes x, const std::int8_t* tap) {
            return max_bytes(x, load_bytes(tap, on));
          };
          store_bytes(result + channel, window.fold(channel, splat_bytes(INT8_MIN), larger), on);
        });
      });
}

Status max_pool_int16_kernel(const Operands& operands) {
  return simd::pool_largest<std::int16_t>(operands);
}
Status max_pool_float_kernel(const Operands& operands) {
  return simd::pool_largest<float>(operands);
}

Status avg_pool_kernel(const Operands& operands) {
  return simd::pool_integers<std::int8_t, std::int8_t>(operands, simd::division_by);
}
Status avg_pool_int16_kernel(const Operands& operands) {
  return simd::pool_integers<std::int16_t, std::int16_t>(operands, simd::division_by);
}
Status avg_pool_float_kernel(const Operands& operands) {
  using namespace simd;
  return for_each_window<float>(
      operands, [](const Pool& pool, const Window<float>& window, float* result) {
        const Floats share = splat(1 / static_cast<float>(window.y.count * window.x.count));
        sum_window(window, pool.channels, [&](std::int32_t channel, Floats sums, Active on) {
          store(result + channel, multiply(sums, share), on);
        });
      });
}

Status sum_pool_kernel(const Operands& operands) {
  return operands.parameters<SumPool>().source_width == 1 ? simd::pool_sums<std::int8_t>(operands)
                                                          : simd::pool_sums<std::int16_t>(operands);
}

Status resize_nearest_kernel(const Operands& operands) {
  return simd::for_each_sample(operands, operands.parameters<Resize>().width,
                               [](const Resize& resize, const std::int8_t* image, const Sample& row,
                                  const Sample& column, std::int8_t* result) {
                                 simd::copy_bytes(image + row.offsets[0] + column.offsets[0],
                                                  result, resize.channels * resize.width);
                               });
}

Status resize_bilinear_kernel(const Operands& operands) {
  return operands.parameters<Resize>().width == 1 ? simd::interpolate_image<std::int8_t>(operands)
                                                  : simd::interpolate_image<std::int16_t>(operands);
}

Status resize_rescaled_kernel(const Operands& operands) {
  return operands.parameters<Resize>().width == 1
             ? simd::interpolate_rescaled<std::int8_t>(operands)
             : simd::interpolate_rescaled<std::int16_t>(operands);
}

Status resize_bilinear_float_kernel(const Operands& operands) {
  return simd::interpolate_image<float>(operands);
}

}  // namespace paddock::runtime
