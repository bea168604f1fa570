// The fixed-point FFT on stock kernels. Each step of a butterfly is done for a whole stage at once.
#include <array>
#include <utility>

#include "core/ir/aten/ops.h"
#include "core/ir/custom/signal.h"
#include "core/ir/portable/kernels.h"
#include "core/runtime/signal/butterflies.h"
#include "core/transforms/lower/portable_signal.h"
#include "core/transforms/lower/portable_tosa.h"
#include "core/transforms/lower/portable_words.h"

namespace paddock::lower {
namespace portable_fft {

using ir::Dtype;
using ir::Ints;
using ir::Value;
using ir::Values;
using portable_tosa::apply;
using portable_tosa::as;
using portable_tosa::padded;
using portable_tosa::plus;
using portable_tosa::viewed;

Value flipped(Value x, std::int64_t axis) {
  return portable::add_call(aten::kFlip, {x}, x.type(), {{"dim", axis}});
}

Value part_of(Value x, std::int64_t axis, std::int64_t start, std::int64_t length) {
  if (const ir::Tensor* data = x.constant()) {
    ir::Shape shape = x.shape();
    shape[axis] = length;
    const Ints strides = ir::contiguous_strides(x.shape());
    return x.graph().constant(data->strided(shape, strides, start * strides[axis]));
  }
  return padded(x, axis, -start, start + length - x.dim(axis));
}

Value joined(const Values& parts, std::int64_t axis) {
  ir::Type type = parts[0].type();
  type.shape[axis] = 0;
  for (const Value part : parts) type.shape[axis] += part.dim(axis);
  return portable::add_call(aten::kCat, parts, type, {{"dim", axis}});
}

// Complex numbers of `dtype`, as int64 with a last axis of two. Sums wrap only when they must.
struct Pairs {
  Value value;
  Dtype dtype;
  bool may_overflow = false;

  static Pairs of(Value x) {
    const ir::Tensor* data = x.constant();
    return {
        data != nullptr ? x.graph().constant(data->converted(Dtype::Int64)) : as(x, Dtype::Int64),
        x.dtype()};
  }
  Value exact() const { return may_overflow ? sign_extended(value, 8 * size_of(dtype)) : value; }
  Value stored() const { return as(exact(), dtype); }
  // i times these.
  Value rotated() const { return apply(aten::kMul, flipped(exact(), value.rank() - 1), {-1, 1}); }
  Pairs wrapping(Value other) const { return {other, dtype, true}; }
  Pairs rounding(Value products, bool overflows) const {
    const std::int64_t bits = 8 * size_of(dtype) - 1;
    return {apply(aten::kRightShift, plus(products, 1L << (bits - 1)), {bits}), dtype, overflows};
  }
  Pairs halving(Value sums) const {
    if (dtype == Dtype::Int32) sums = sign_extended(sums, 32);
    return {apply(aten::kRightShift, sums, {1}), dtype};
  }
};

// core/runtime/signal/complex.h says what these do.

Pairs operator+(Pairs a, Pairs b) { return a.wrapping(apply(aten::kAdd, a.value, b.value)); }
Pairs operator-(Pairs a, Pairs b) { return a.wrapping(apply(aten::kSub, a.value, b.value)); }
Pairs plus_i(Pairs a, Pairs b) { return a + b.wrapping(b.rotated()); }
Pairs minus_i(Pairs a, Pairs b) { return a - b.wrapping(b.rotated()); }
Pairs conjugate(Pairs a) { return a.wrapping(apply(aten::kMul, a.value, {1, -1})); }
Pairs halved(Pairs a) { return a.halving(a.exact()); }
Pairs half_sum(Pairs a, Pairs b) { return a.halving(apply(aten::kAdd, a.exact(), b.exact())); }

Pairs half_difference(Pairs a, Pairs b) {
  return a.halving(apply(aten::kSub, a.exact(), b.exact()));
}

Pairs mixed(Pairs for_re, Pairs for_im) {
  return {apply(aten::kAdd, apply(aten::kMul, for_re.exact(), {1, 0}),
                apply(aten::kMul, for_im.exact(), {0, 1})),
          for_re.dtype};
}

Pairs scaled(Pairs a, std::int64_t factor) {
  return a.rounding(apply(aten::kMul, a.exact(), Ints{factor}), false);
}

Pairs divided(Pairs a, std::int64_t divisor) { return scaled(a, highest(a.dtype) / divisor); }

Value whole_product(Pairs a, Pairs constants) {
  const auto times = [&](Value x, std::int64_t part) {
    return apply(aten::kMul, x, part_of(constants.value, constants.value.rank() - 1, part, 1));
  };
  return apply(aten::kAdd, times(a.exact(), 0), times(a.rotated(), 1));
}

Pairs product(Pairs a, Pairs constants) { return a.rounding(whole_product(a, constants), true); }
Pairs turned(Pairs a, Pairs constants) { return a.rounding(whole_product(a, constants), false); }

// Tensors between the steps are [rows, bins, 2].
class Transform {
 public:
  Transform(Value node, ir::Graph& graph)
      : radices_(node.attributes().ints("radices")),
        points_(ir::element_count(radices_)),
        rows_(node.type().elements() / node.dim(-1)),
        is_inverse_(node.is(custom::kSignalIrfft)),
        table_(graph.constant(node.attributes().tensor("twiddles"))) {}

  Value forward(Value x) const {
    x = padded(x, x.rank() - 1, 0, 2 * points_ - x.dim(-1));
    const Value half = stages(viewed(x, {rows_, points_, 2}));
    const Pairs first = divided(Pairs::of(part_of(half, 1, 0, 1)), 2);
    const Pairs re = first.wrapping(apply(aten::kMul, first.value, {1, 0}));
    const Pairs im = first.wrapping(apply(aten::kMul, first.rotated(), {-1, 0}));
    return joined({(re + im).stored(), untangled<false>(half), (re - im).stored()}, 1);
  }

  Value inverse(Value x) const {
    x = viewed(x, {rows_, points_ + 1, 2});
    const auto real = [&](std::int64_t bin) {
      return Pairs::of(part_of(part_of(x, 1, bin, 1), 2, 0, 1));
    };
    const Pairs first = divided(real(0) + conjugate(real(points_)), 2);
    return stages(joined({first.stored(), untangled<true>(x)}, 1));
  }

 private:
  // All bins but the first and the last.
  template <bool kIsInverse>
  Value untangled(Value x) const {
    const std::int64_t count = points_ / 2;
    const auto [low, high] = runtime::signal::untangled<kIsInverse>(
        Pairs::of(part_of(x, 1, 1, count)),
        Pairs::of(flipped(part_of(x, 1, points_ - count, count), 1)),
        Pairs::of(part_of(table_, 0, 0, count)));
    const Value images = flipped(high.stored(), 1);
    const std::int64_t others = points_ - 1 - count;
    return others == 0 ? images : joined({part_of(low.stored(), 1, 0, others), images}, 1);
  }

  Value stages(Value x) const {
    std::int64_t entry = points_ / 2;
    for (std::int64_t bins = 1; const std::int64_t radix : radices_) {
      x = viewed(x, {rows_, bins, points_ / bins, 2});
      switch (radix) {
        case 2: x = stage<2>(x, entry); break;
        case 3: x = stage<3>(x, entry); break;
        case 4: x = stage<4>(x, entry); break;
        default: x = stage<5>(x, entry);
      }
      entry += 2 + (radix - 1) * bins;
      bins *= radix;
    }
    return viewed(x, {rows_, points_, 2});
  }

  // From [rows, bins, radix * series, 2] to [rows, radix * bins, series, 2].
  template <std::size_t kRadix>
  Value stage(Value x, std::int64_t entry) const {
    const std::int64_t bins = x.dim(1);
    const std::int64_t series = x.dim(2) / static_cast<std::int64_t>(kRadix);
    std::array<Pairs, kRadix> inputs;
    for (std::int64_t i = 0; Pairs & input : inputs)
      input = Pairs::of(part_of(x, 2, i++ * series, series));
    std::array<Pairs, kRadix - 1> twiddles;
    for (std::int64_t i = 0; Pairs & twiddle : twiddles) {
      const Value rows = part_of(table_, 0, entry + 2 + i++ * bins, bins);
      twiddle = Pairs::of(x.graph().constant(rows.constant()->reshaped({bins, 1, 2})));
    }
    const auto root = [&](std::int64_t i) {
      return static_cast<std::int32_t>(table_.constant()->int_at(2 * entry + i));
    };
    const runtime::signal::Roots roots{root(0), root(1), root(2), root(3)};
    Values outputs(kRadix);
    for (std::int32_t i = 0; const Pairs& output : butterfly(inputs, twiddles, roots))
      outputs[runtime::signal::place_of(i++, kRadix, is_inverse_)] = output.stored();
    return joined(outputs, 1);
  }

  Ints radices_;
  std::int64_t points_;
  std::int64_t rows_;
  bool is_inverse_;
  Value table_;
};

}  // namespace portable_fft

ir::Value signal_fft_to_portable(ir::Value node, ir::Value x) {
  const portable_fft::Transform transform(node, x.graph());
  return portable_tosa::viewed(
      node.is(custom::kSignalIrfft) ? transform.inverse(x) : transform.forward(x), node.shape());
}

}  // namespace paddock::lower
