#include "core/transforms/lower/portable_signal.h"

#include <algorithm>

#include "core/ir/aten/build.h"
#include "core/ir/custom/signal.h"
#include "core/ir/portable/kernels.h"
#include "core/runtime/signal/formulas.h"
#include "core/transforms/lower/portable_tosa.h"
#include "core/transforms/lower/portable_words.h"

namespace paddock::lower {
namespace portable_signal {

using ir::Dtype;
using ir::Ints;
using ir::Value;
using ir::Values;
using portable_tosa::apply;
using portable_tosa::as;
using portable_tosa::clamped;
using portable_tosa::constant_like;
using portable_tosa::padded;
using portable_tosa::plus;
using portable_tosa::selected;
using portable_tosa::viewed;
namespace formulas = runtime::signal;

Value wide(Value x) { return as(x, Dtype::Int64); }

Word words_like(const Word& like, const Ints& numbers) {
  return Word::exactly(constant_like(like.value(), {std::ssize(numbers)}, numbers));
}

// Over the last axis, which stays. The operands and the result must fit in int32.
Word reduced(const ir::Op& op, const Word& x) {
  ir::Type type = x.value().type();
  type.shape.back() = 1;
  return Word::exactly(
      portable::add_call(op, {x.value()}, type, {{"dims", Ints{type.rank() - 1}}}));
}

// The first or the second of each pair.
Value half_of(Value pairs, std::int64_t which) {
  const std::int64_t count = pairs.type().elements() / 2;
  return viewed(padded(viewed(pairs, {count, 2}), 1, -which, which - 1), {count});
}

auto table_of(Value entries) {
  return [entries](const Word& index) { return Word::of(selected(entries, 0, index.value())); };
}

Value window(Value node, Value x, Value weights) {
  const Value rows = viewed(x, {x.type().elements() / weights.dim(0), weights.dim(0)});
  const Value products = apply(aten::kMul, as(rows, Dtype::Int32), as(weights, Dtype::Int32));
  const Value shifted = apply(aten::kRightShift, products, {node.attributes().integer("shift")});
  return viewed(as(clamped(shifted, INT16_MIN, INT16_MAX), Dtype::Int16), x.shape());
}

// core/runtime/signal/samples.cc says which samples count.
Value headroom(Value x) {
  constexpr std::uint32_t kZero = 1 << 15;
  const auto count = static_cast<std::uint32_t>(x.dim(0));
  const Word raised = Word::exactly(plus(wide(x), kZero));
  const Word before = Word::exactly(plus(wide(padded(x, 0, 1, -1)), kZero));
  const Word position = words_like(raised, ir::identity_permutation(count));
  const Word is_negative = is_below(raised, kZero);
  const Word past_lowest = reduced(aten::kAmax, choose(is_below(raised, 1), position + 1, 0));
  const Word is_forgotten =
      choose(is_below(position, past_lowest), 1, is_negative & is_below(before, raised));
  const Word first = reduced(aten::kAmin, choose(is_forgotten, count, position));
  const Word magnitude = choose(is_negative, kZero - raised, raised - kZero);
  const Word largest = reduced(aten::kAmax, choose(is_below(position, first), 0, magnitude));
  return choose(is_below(largest, 1), 0, 15 - bit_length(largest)).stored();
}

Value energy(Value spectrum) {
  const auto square = [](Value x) { return Word::exactly(apply(aten::kMul, wide(x), wide(x))); };
  return (square(half_of(spectrum, 0)) + square(half_of(spectrum, 1))).stored();
}

// Each band becomes a row of the widest one's length. Products are summed 16 bits at a time.
Value filter_bank(Value node, Value energies) {
  const Ints& starts = node.attributes().ints("starts");
  const Ints& widths = node.attributes().ints("widths");
  const ir::Tensor& given = node.attributes().tensor("weights");
  const ir::Shape shape{node.dim(0), std::max(std::ranges::max(widths), 1L)};
  Ints bins(aten::table_size(shape));
  Ints weights(bins.size());
  for (std::int64_t band = 0, next = 0; band < shape[0]; ++band) {
    for (std::int64_t i = 0; i < widths[band]; ++i) {
      bins[band * shape[1] + i] = starts[band] + i;
      weights[band * shape[1] + i] = given.int_at(next++);
    }
  }
  const Value rows = selected(energies, 0, constant_like(energies, {std::ssize(bins)}, bins));
  const Value x = Word::of(viewed(rows, shape)).value();
  const Value products = apply(aten::kMul, x, constant_like(x, shape, weights));
  const auto sum_from = [&](std::int64_t bit) {
    return reduced(aten::kSum, Word::exactly(apply(aten::kRightShift, products, {bit})) & 0xFFFF);
  };
  const Value high =
      apply(aten::kAdd, apply(aten::kMul, sum_from(32).value(), {1 << 16}), sum_from(16).value());
  const DoubleWord sum{high, sum_from(0).value()};
  return portable::add_call(aten::kCat, {word_from(sum, 0).stored(), word_from(sum, 32).stored()},
                            node.type(), {{"dim", 1L}});
}

// By hand: each two bits that come down to the remainder give one of the root.
Value square_root(Value x, Value bits) {
  const Word high = Word::of(half_of(x, 1));
  const Word low = Word::of(half_of(x, 0));
  Value root = (low & 0).value();
  Value rest = root;
  for (std::int32_t bit = 62; bit >= 0; bit -= 2) {
    const Word digit = (bit >= 32 ? high : low) >> bit % 32 & 3;
    rest = apply(aten::kAdd, apply(aten::kMul, rest, {4}), digit.value());
    const Value fourfold = apply(aten::kMul, root, {4});
    const Value fits = clamped(apply(aten::kSub, rest, fourfold), 0, 1);
    rest = apply(aten::kSub, rest, apply(aten::kMul, fits, plus(fourfold, 1)));
    root = apply(aten::kAdd, apply(aten::kAdd, root, root), fits);
  }
  const Word floor = Word::exactly(root);
  const Word widest = choose(is_below(high, 1), UINT16_MAX, UINT32_MAX);
  const Word rounds_up = is_below(floor, Word::exactly(rest)) & is_below(floor, widest);
  return ((floor + rounds_up) >> (Word::of(bits) & 31)).stored();
}

Value noise_estimate(Value node, const Word& x, const Word& noise) {
  const formulas::NoiseEstimate by = custom::noise_estimate_attributes(node);
  const auto in_turn = [&](const std::array<std::uint32_t, 2>& pair) {
    Ints weights;
    for (std::int32_t at = 0; at < by.channels; ++at) weights.push_back(pair[at % 2]);
    return words_like(x, weights);
  };
  return next_noise(by, x, noise, in_turn(by.signal_weights), in_turn(by.noise_weights)).stored();
}

Value on_channels(Value node, const Values& operands) {
  const auto word = [&](std::size_t index) { return Word::of(operands[index]); };
  if (node.is(custom::kSignalFilterBank)) return filter_bank(node, operands[0]);
  if (node.is(custom::kSignalSquareRoot)) return square_root(operands[0], operands[1]);
  if (node.is(custom::kSignalNoiseEstimate)) return noise_estimate(node, word(0), word(1));
  if (node.is(custom::kSignalSubtraction))
    return without_noise(custom::subtraction_attributes(node), word(0), word(1)).stored();
  if (node.is(custom::kSignalGainControl)) {
    const formulas::GainControl by = custom::gain_control_attributes(node);
    return gain_controlled(by, word(0), word(1), table_of(operands[2])).stored();
  }
  if (!node.is(custom::kSignalLogarithm)) return {};
  const Value corrections = operands[0].graph().constant(node.attributes().tensor("corrections"));
  return scaled_logarithm(custom::logarithm_attributes(node), word(0), table_of(corrections))
      .stored(Dtype::Int16);
}

}  // namespace portable_signal

ir::Value signal_to_portable(ir::Value node, const ir::Values& operands) {
  namespace of = portable_signal;
  const ir::Value x = operands[0];
  if (node.is(custom::kSignalWindow)) return of::window(node, x, operands[1]);
  if (node.is(custom::kSignalHeadroom)) return of::headroom(x);
  if (node.is(custom::kSignalScaleUp))
    return (Word::of(x) << (Word::of(operands[1]) & 15)).stored(ir::Dtype::Int16);
  if (node.is(custom::kSignalEnergy)) return of::energy(x);
  if (is_any(node, {&custom::kSignalRfft, &custom::kSignalIrfft}))
    return signal_fft_to_portable(node, x);
  return of::on_channels(node, operands);
}

}  // namespace paddock::lower
