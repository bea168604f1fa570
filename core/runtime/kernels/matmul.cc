// A matrix product is a pointwise convolution whose filters are packed at run time.
//
// The sum of (a - za)(b - zb) is that of ab, less zb times the row's sum, less za times the
// column's, plus a constant. So the inner loop works on int8 as it is.
#include <algorithm>
#include <array>
#include <cstdint>

#include "core/runtime/fused.h"
#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/dot_products.h"
#include "core/runtime/kernels/filters.h"

namespace paddock::runtime {
namespace simd {
namespace {

// Makes one column the weights of a filter, and returns their sum. Sums are unsigned so that the
// arithmetic on them wraps as the reference kernel's does.
template <typename T>
std::uint32_t pack_column(const Matmul& matmul, const T* column, T* weights) {
  const std::int32_t step = matmul.depth_pitch / static_cast<std::int32_t>(sizeof(T));
  const Words indices = multiples_of(step);
  std::int32_t total = 0;
  PADDOCK_NO_UNROLL
  for (std::int32_t left = matmul.row.depth; left > 0; left -= kBlockWeights) {
    const std::int32_t count = std::min(left, kBlockWeights);
    auto* block = reinterpret_cast<std::int8_t*>(weights);
    if (count < kBlockWeights) {
      for_byte_lanes(kBlockWeights * sizeof(T),
                     [&](std::int32_t at, auto on) { store_bytes(block + at, Bytes{}, on); });
    }
    if (step == 1 && count == kBlockWeights) {
      copy_bytes(reinterpret_cast<const std::int8_t*>(column), block, kBlockWeights * sizeof(T));
      total = static_cast<std::int32_t>(std::int64_t{total} + sum_of_line(column, kBlockWeights));
    } else {
      for_lanes(count, [&](std::int32_t at, Active on) {
        const Words x = gather(column + at * step, indices, on);
        store(weights + at, x, on);
        total = add_lanes(total, x, on);
      });
    }
    column += kBlockWeights * step;
    weights += kGroupBlockWeights;
  }
  return total;
}

template <typename T, typename Sum>
void pack_columns(const Matmul& matmul, const std::int8_t* matrix, FilterGroup<Sum>* groups,
                  T* weights) {
  const std::int32_t depth = matmul.row.depth;
  for (std::int32_t column = 0; column < matmul.row.channels; ++column) {
    const std::int32_t group = column / kGroupFilters;
    const std::int32_t lane = column % kGroupFilters;
    const std::uint32_t total =
        pack_column(matmul, reinterpret_cast<const T*>(matrix + column * matmul.column_pitch),
                    weights + group * group_size(depth) + lane * kBlockWeights);
    groups[group].bias[lane] = static_cast<std::int32_t>(
        matmul.left_zero_point *
        (static_cast<std::uint32_t>(depth) * matmul.right_zero_point - total));
    groups[group].multiplier[lane] = matmul.scaling.multiplier;
    groups[group].exponent[lane] = matmul.scaling.exponent;
  }
}

template <typename T, typename Sum, Rounding kRounding = Rounding::Single>
Status multiply_integers(const Operands& operands) {
  const auto& matmul = operands.parameters<Matmul>();
  const std::int8_t* left = operands.at(0);
  const std::int8_t* const end = left + operands.size(0);
  const std::int8_t* right = operands.at(1) + matmul.right_offset;
  std::int8_t* result = operands.at(2);
  std::int8_t* scratch = operands.at(3);
  auto* groups = reinterpret_cast<FilterGroup<Sum>*>(scratch);
  auto* weights = reinterpret_cast<T*>(scratch + matmul.weights_offset);

  FilterRow rows = matmul.row;
  for (std::int32_t batch = 0; batch < matmul.batches; ++batch) {
    pack_columns(matmul, right + batch * matmul.batch_pitch, groups, weights);
    for (std::int32_t done = 0; done < matmul.row.pixels; done += rows.pixels) {
      rows.pixels = std::min(matmul.row.pixels - done, Matmul::kRowsAtOnce);
      const std::int32_t bytes = rows.pixels * rows.patch_pitch;
      const std::int8_t* patches = left;
      // Whole blocks are read, which must not reach beyond the operand.
      if (end - left < bytes + kBlockWeights * static_cast<std::int32_t>(sizeof(T))) {
        copy_bytes(left, scratch + matmul.patches_offset, bytes);
        patches = scratch + matmul.patches_offset;
      }
      if constexpr (sizeof(T) == 1) {
        std::array<std::int32_t, Matmul::kRowsAtOnce> offsets;
        for (std::int32_t row = 0; row < rows.pixels; ++row) {
          offsets[row] =
              zero_point_term(matmul.right_zero_point, left + row * rows.depth, rows.depth);
        }
        general_row<kRounding>(rows, patches, {weights, groups}, result, offsets.data());
      } else {
        int16_row(rows, patches, {weights, groups}, result);
      }
      left += bytes;
      result += rows.pixels * rows.result_pitch;
    }
  }
  return Status::Ok;
}

// With few terms to each sum, lanes are columns: no sum is then added across lanes, or moved to
// them. The right matrix is packed as [columns / kLanes][kDepth][kLanes], less its zero point.
template <std::int32_t kDepth>
PADDOCK_INLINE void pack_shallow(const Matmul& matmul, const std::int8_t* right,
                                 std::int16_t* packed) {
  const Words indices = multiples_of(matmul.column_pitch);
  for_lanes(matmul.row.channels, [&](std::int32_t column, Active on) {
    const std::int8_t* from = right + column * matmul.column_pitch;
    PADDOCK_NO_UNROLL
    for (std::int32_t at = 0; at < matmul.row.depth; ++at, from += matmul.depth_pitch) {
      store(packed + column * kDepth + at * kLanes,
            subtract(gather(from, indices, on), splat(matmul.right_zero_point)), on);
    }
  });
}

template <std::int32_t kDepth, typename Result>
[[gnu::noinline]] void shallow_rows(const Matmul& matmul, const std::int8_t* left,
                                    const std::int16_t* packed, std::int8_t* results) {
  // The left shift of a Scaling is applied to the factors, where it cannot saturate.
  const std::int32_t bits = std::max<std::int32_t>(matmul.scaling.exponent + 1, 0);
  const Words multiplier = splat(matmul.scaling.multiplier);
  const Words exponent = splat(matmul.scaling.exponent - bits);
  const Words low = splat(matmul.row.narrowing.min);
  const Words high = splat(matmul.row.narrowing.max);
  const std::int32_t zero_point = matmul.row.narrowing.zero_point;
  const std::int32_t columns = matmul.row.channels;
  auto* result = reinterpret_cast<Result*>(results);
  assume(columns > 0);
  PADDOCK_NO_UNROLL
  for (std::int32_t rows = matmul.row.pixels; rows > 0; --rows, result += columns) {
    std::array<std::int32_t, kDepth> factors;
    PADDOCK_UNROLL
    for (std::int32_t at = 0; at < kDepth; ++at)
      factors[at] = at < matmul.row.depth ? (left[at] - matmul.left_zero_point) << bits : 0;
    left += matmul.row.depth;
    for_lanes(columns, [&](std::int32_t column, Active on) {
      Words x = {};
      PADDOCK_UNROLL
      for (std::int32_t at = 0; at < kDepth; ++at)
        x = multiply_add(load(packed + column * kDepth + at * kLanes, on), splat(factors[at]), x);
      x = rounding_shift(high_product(x, multiplier), exponent);
      if constexpr (sizeof(Result) == 1) x = add(x, splat(zero_point));
      store(result + column, min(max(x, low), high), on);
    });
  }
}

template <std::int32_t kDepth>
Status multiply_shallow(const Operands& operands) {
  const auto& matmul = operands.parameters<Matmul>();
  const auto compute_rows = matmul.row.result_width == 1 ? shallow_rows<kDepth, std::int8_t>
                                                         : shallow_rows<kDepth, std::int16_t>;
  auto* packed = operands.at<std::int16_t>(3);
  for (std::int32_t batch = 0; batch < matmul.batches; ++batch) {
    const std::int32_t row = batch * matmul.row.pixels;
    pack_shallow<kDepth>(matmul, operands.at(1) + matmul.right_offset + batch * matmul.batch_pitch,
                         packed);
    compute_rows(matmul, operands.at(0) + row * matmul.row.patch_pitch, packed,
                 operands.at(2) + row * matmul.row.result_pitch);
  }
  return Status::Ok;
}

void pack_float_columns(const Matmul& matmul, const float* columns, std::int32_t count,
                        float* weights) {
  const std::int32_t step = matmul.column_pitch / static_cast<std::int32_t>(sizeof(float));
  const Words indices = multiples_of(step);
  for_lanes(count, [&](std::int32_t lane, Active on) {
    const float* from = columns + lane * step;
    for (std::int32_t at = 0; at < matmul.row.depth; ++at) {
      store(weights + at * kFloatGroupFilters + lane, gather(from, indices, on));
      from = skip_bytes(from, matmul.depth_pitch);
    }
  });
}

}  // namespace
}  // namespace simd

Status matmul_kernel(const Operands& operands) {
  return simd::multiply_integers<std::int8_t, std::int32_t>(operands);
}

Status matmul_double_round_kernel(const Operands& operands) {
  return simd::multiply_integers<std::int8_t, std::int32_t, Rounding::Double>(operands);
}

Status matmul_shallow_kernel(const Operands& operands) {
  return operands.parameters<Matmul>().row.depth <= kShallowStep
             ? simd::multiply_shallow<kShallowStep>(operands)
             : simd::multiply_shallow<kShallowDepth>(operands);
}

Status matmul_int16_kernel(const Operands& operands) {
  return simd::multiply_integers<std::int16_t, std::int64_t>(operands);
}

// The scratch holds one group of filters at a time.
Status matmul_float_kernel(const Operands& operands) {
  static constexpr std::array<float, kFloatGroupFilters> kNoBiases = {};
  const auto& matmul = operands.parameters<Matmul>();
  const std::int8_t* left = operands.at(0);
  const std::int8_t* right = operands.at(1) + matmul.right_offset;
  std::int8_t* result = operands.at(2);
  auto* weights = operands.at<float>(3);

  FilterRow row = matmul.row;
  for (std::int32_t batch = 0; batch < matmul.batches; ++batch) {
    for (std::int32_t column = 0; column < matmul.row.channels; column += kFloatGroupFilters) {
      row.channels = std::min(matmul.row.channels - column, kFloatGroupFilters);
      const auto* columns = reinterpret_cast<const float*>(right + column * matmul.column_pitch);
      simd::pack_float_columns(matmul, columns, row.channels, weights);
      simd::float_row(row, left, {weights, kNoBiases.data()}, result + column * sizeof(float));
    }
    left += row.pixels * row.patch_pitch;
    right += matmul.batch_pitch;
    result += row.pixels * row.result_pitch;
  }
  return Status::Ok;
}

}  // namespace paddock::runtime
