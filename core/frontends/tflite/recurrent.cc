// LSTM and SVDF, whose variable tensors carry their state from call to call.
#include "core/transforms/decompose/recurrent.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "core/frontends/tflite/functions.h"
#include "core/frontends/tflite/integer_layers.h"
#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::tflite {
namespace {

// Positions among an LSTM's inputs. Each of the first three begins four, one for each gate.
constexpr std::size_t kInputWeights = 1;
constexpr std::size_t kHiddenWeights = 5;
constexpr std::size_t kGateBiases = 12;
constexpr std::size_t kHidden = 18;
constexpr std::size_t kCell = 19;
// The file has the gates as input, forget, cell, output. In this order, the logistics are adjacent.
constexpr std::array<std::size_t, 4> kGateOrder{0, 1, 3, 2};

constexpr double kGateScale = 0x1p-12;
constexpr double kFractionScale = 0x1p-15;

// All four gates are one layer.
template <typename Part>
Value all_gates(std::size_t first, Part part) {
  Values parts;
  for (const std::size_t gate : kGateOrder) parts.push_back(part(first + gate));
  return cat(parts, 0);
}

// Part i of [batch, parts * units].
Value gate_of(Value gates, std::int64_t index, std::int64_t units, std::int64_t count = 1) {
  return narrow(gates, 1, index * units, count * units);
}

RecurrentCell float_cell(const Node& n, float clip) {
  const auto weights = [&](std::size_t first) {
    return all_gates(first, [&](std::size_t index) { return n.weights(index); });
  };
  const auto step = [=, recurrent = weights(kHiddenWeights)](Value from_input,
                                                             const CellState& state) {
    const std::int64_t units = state.cell.dim(1);
    const Value sums = from_input + linear(state.hidden, recurrent);
    const Value gates = sigmoid(gate_of(sums, 0, units, 3));
    Value cell = gate_of(gates, 1, units) * state.cell +
                 gate_of(gates, 0, units) * tanh(gate_of(sums, 3, units));
    if (clip > 0) cell = clamp(cell, -clip, clip);
    return CellState{gate_of(gates, 2, units) * tanh(cell), cell};
  };
  return {[w = weights(kInputWeights), b = weights(kGateBiases)](Value rows) {
            return affine(rows, w, b);
          },
          step};
}

// To int16 with twelve fraction bits.
IntegerLayer gate_layer(const Node& n, const Tensor& x, std::size_t first, bool has_biases) {
  IntegerLayer layer{.weights = all_gates(first, [&](std::size_t index) { return n.value(index); }),
                     .input_zero_point = x.zero_point(),
                     .weight_zero_point = n.input(first).zero_point(),
                     .output = {kInt16}};
  for (const std::size_t gate : kGateOrder) {
    const Tensor& weights = n.input(first + gate);
    if (weights.zero_point() != layer.weight_zero_point)
      throw unsupported("its gates' weights have different zero points");
    const Ints biases =
        has_biases ? n.constant(kGateBiases + gate).ints() : Ints(weights.value.dim(0));
    layer.biases.insert(layer.biases.end(), biases.begin(), biases.end());
    layer.multipliers.resize(layer.biases.size(),
                             Multiplier::of(x.scale() * weights.scale() / kGateScale));
  }
  if (layer.biases.empty()) throw bad_input("it has no units");
  return layer;
}

RecurrentCell integer_cell(const Node& n, float clip) {
  n.takes({kInt16}, kCell);
  const Tensor& hidden = n.input(kHidden);
  const double cell_scale = n.input(kCell).scale();
  const double bound =
      clip > 0 ? std::trunc(std::min<double>(clip / cell_scale, INT16_MAX)) : kInfinity;
  // The cell's scale is taken for a power of two.
  const std::int64_t shift = std::lround(std::log2(cell_scale / kGateScale));
  if (std::abs(shift) > 14) throw unsupported("its cell state's scale is beyond 2^-26 to 4");
  const TableScale cell_to_table = shift < 0 ? TableScale{3, -shift} : TableScale{3 << shift};
  constexpr double kProductScale = kFractionScale * kFractionScale;

  const auto step = [=, recurrent = gate_layer(n, hidden, kHiddenWeights, false),
                     to_hidden = Multiplier::of(kProductScale / hidden.scale()),
                     storage = Storage::of(hidden)](Value from_input, const CellState& state) {
    const std::int64_t units = state.cell.dim(1);
    const auto saturated = [](Value x) { return clamp(x, INT16_MIN, INT16_MAX); };
    const Value sums =
        stored(centered(from_input) + centered(fully_connected(state.hidden, recurrent)), {kInt16});
    const Value gates = stored(logistic_of_int16(centered(gate_of(sums, 0, units, 3))), {kInt16});
    const auto gate = [&](std::int64_t index) { return centered(gate_of(gates, index, units)); };
    const Value candidate = tanh_of_int16(centered(gate_of(sums, 3, units)));
    const Value kept = rescaled(gate(1) * centered(state.cell), Multiplier::of(kFractionScale));
    const Value added =
        saturated(rescaled(gate(0) * candidate, Multiplier::of(kProductScale / cell_scale)));
    const Value cell = stored(clamp(kept + added, -bound, bound), {kInt16});
    return CellState{
        rescaled(tanh_of_int16(centered(cell), cell_to_table) * gate(2), to_hidden, storage), cell};
  };
  return {std::bind(fully_connected, std::placeholders::_1,
                    gate_layer(n, n.input(), kInputWeights, true)),
          step};
}

void require_plain_lstm(const Node& n) {
  for (std::size_t index = 0; index < std::max(n.input_count(), kCell + 1); ++index) {
    const bool is_needed = index < kHiddenWeights + 4 || index == kHidden || index == kCell ||
                           (index >= kGateBiases && index < kGateBiases + 4);
    if (n.has_input(index) != is_needed) {
      throw unsupported("it has peepholes, a projection, layer norms or no input gate")
          .remedy("TensorFlow Lite Micro has none of those either. Use a plain LSTM layer.");
    }
  }
  if (n.options<fb::LstmOptions>().activation() != fb::Activation::Tanh)
    throw unsupported("its activation is not TANH");
}

Value lstm(const Node& n) {
  require_plain_lstm(n);
  const auto& options = n.options<fb::LstmOptions>();
  const RecurrentCell cell =
      (n.takes({kFloat, kInt8, kInt16}) ? float_cell : integer_cell)(n, options.cell_clip());
  const Value x = n.value();
  const std::int64_t time = options.time_major() ? 0 : 1;
  const auto from_inputs = [&](Value inputs) {
    Shape shape = inputs.shape();
    shape.back() = -1;
    return view(cell.from_inputs(view(inputs, {-1, x.dim(2)})), shape);
  };
  const Shape rows{x.dim(1 - time), -1};
  CellState state{view(n.value(kHidden), rows), view(n.value(kCell), rows)};
  const control::Scan scan{.steps = x.dim(time), .axis = time, .most_unrolled = n.most_unrolled()};
  const Value outputs = run_cell({from_inputs, cell.step}, scan, x, state);
  n.update(kHidden, state.hidden);
  n.update(kCell, state.cell);
  return outputs;
}

constexpr std::size_t kFeatureWeights = 1;
constexpr std::size_t kTimeWeights = 2;
constexpr std::size_t kSvdfBias = 3;
constexpr std::size_t kMemory = 4;

// The zero point is added after the features have saturated, and may wrap them.
Value quantized_features(const Node& n) {
  const Tensor& memory = n.input(kMemory);
  const Tensor& weights = n.input(kFeatureWeights);
  const Value features = fully_connected(
      n.value(),
      {.weights = weights.value,
       .biases = Ints(weights.value.dim(0)),
       .multipliers = {Multiplier::of(n.input().scale() * weights.scale() / memory.scale())},
       .input_zero_point = n.input().zero_point(),
       .output = {memory.dtype()}});
  if (memory.zero_point() == 0) return features;
  return cast(centered(features) + static_cast<double>(memory.zero_point()), memory.dtype());
}

// Each filter remembers its last few features. A unit weighs those of `rank` filters.
Value svdf(const Node& n) {
  const auto& options = n.options<fb::SvdfOptions>();
  const bool is_float = n.takes({kFloat, kInt8});
  const Value features =
      is_float ? linear(n.value(), n.weights(kFeatureWeights)) : quantized_features(n);
  const std::int64_t batch = features.dim(0);
  const Value old = view(n.value(kMemory), {batch, features.dim(1), -1});
  const Value memory = cat({narrow(old, 2, 1, old.dim(2) - 1), unsqueeze(features, 2)}, 2);
  n.update(kMemory, memory);

  const auto by_unit = [&](Value x) {
    return view(x, {x.dim(0), -1, options.rank() * old.dim(2)});
  };
  const auto weighed = [&](Value values, Value weights, Value bias) {
    const Value sums = squeeze(sum(by_unit(values) * by_unit(unsqueeze(weights, 0)), {2}), {2});
    return bias ? sums + bias : sums;
  };
  if (is_float) {
    const Value y = weighed(memory, n.weights(kTimeWeights), n.weights(kSvdfBias));
    return options.activation() == fb::Activation::Tanh
               ? tanh(y)
               : activated(y, options.activation(), n.output());
  }
  // TensorFlow Lite Micro applies no activation to integers.
  const Value sums =
      weighed(centered(memory, n.input(kMemory).zero_point()), centered(n.value(kTimeWeights)),
              n.has_input(kSvdfBias) ? n.value(kSvdfBias) : Value{});
  const double scale =
      n.input(kMemory).scale() * n.input(kTimeWeights).scale() / n.output().scale();
  return rescaled(sums, Multiplier::of(scale), Storage::of(n.output()));
}

constexpr std::array kRecurrentOperators{
    Operator::of<lstm>("UNIDIRECTIONAL_SEQUENCE_LSTM"),
    Operator::of<svdf>("SVDF"),
};

}  // namespace

std::span<const Operator> recurrent_operators() { return kRecurrentOperators; }

}  // namespace paddock::tflite
