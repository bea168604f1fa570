// RNN, GRU and LSTM.
#include "core/transforms/decompose/recurrent.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/frontends/onnx/operators/operators.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::onnx {
namespace {

enum Input : std::uint8_t {
  kSequence,
  kInputWeights,
  kHiddenWeights,
  kBiases,
  kLengths,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
};

using Activation = std::function<Value(Value)>;

// Those that have parameters take the next of the node's alphas and betas.
class ActivationReader {
 public:
  explicit ActivationReader(Node& n)
      : n_(n), alphas_(n.reals("activation_alpha")), betas_(n.reals("activation_beta")) {}

  Activation read(const std::string& given) {
    const std::string name = lower_case(given);
    if (name == "sigmoid" || name == "tanh" || name == "relu" || name == "softplus")
      return [&n = n_, name](Value x) { return n.call(name, {{"self", x}}); };
    if (name == "softsign") return [](Value x) { return x / (abs(x) + 1); };
    if (name == "leakyrelu") return with_alpha("leaky_relu", "negative_slope", 0.01);
    if (name == "elu") return with_alpha("elu", "alpha", 1);
    if (name == "thresholdedrelu")
      return [a = next(alphas_, 1)](Value x) { return where(gt(x, a), x, 0); };
    const bool is_hard = name == "hardsigmoid";
    const double a = next(alphas_, is_hard ? 0.2 : 1);
    const double b = next(betas_, is_hard ? 0.5 : 0);
    if (is_hard) return [a, b](Value x) { return clamp(x * a + b, 0, 1); };
    if (name == "affine") return [a, b](Value x) { return x * a + b; };
    if (name == "scaledtanh") return [a, b](Value x) { return tanh(x * b) * a; };
    throw unsupported("the activation {} is not supported", given);
  }

 private:
  static double next(std::vector<double>& values, double fallback) {
    if (values.empty()) return fallback;
    const double first = values.front();
    values.erase(values.begin());
    return first;
  }

  Activation with_alpha(const char* name, const char* parameter, double fallback) {
    return [&n = n_, name, parameter, alpha = next(alphas_, fallback)](Value x) {
      return n.call(name, {{"self", x}, {parameter, alpha}});
    };
  }

  Node& n_;
  std::vector<double> alphas_;
  std::vector<double> betas_;
};

// A layer in one direction.
class Direction {
 public:
  Direction(Node& n, std::int64_t index, std::vector<Activation> activations)
      : n_(n),
        index_(index),
        activations_(std::move(activations)),
        width_(n.input(kHiddenWeights).dim(-1)),
        limit_(n.real("clip", kInfinity)) {
    ensure(n.integer("hidden_size", width_) == width_, "hidden_size is not that of the weights");
  }

  Value from_inputs(Value inputs) { return affine(inputs, own(kInputWeights), bias(0)); }

  CellState rnn(Value from_input, const CellState& state) {
    return {activate(0, from_input + from_hidden(state.hidden, 0, 1))};
  }

  // The gates are update, reset and candidate.
  CellState gru(Value from_input, const CellState& state) {
    const bool resets_last = n_.flag("linear_before_reset");
    const Value recurrent = from_hidden(state.hidden, 0, resets_last ? 3 : 2);
    const Value update = activate(0, gate(from_input, 0) + gate(recurrent, 0));
    const Value reset = activate(0, gate(from_input, 1) + gate(recurrent, 1));
    const Value recalled =
        resets_last ? reset * gate(recurrent, 2) : from_hidden(reset * state.hidden, 2, 1);
    const Value candidate = activate(1, gate(from_input, 2) + recalled);
    return {candidate + update * (state.hidden - candidate)};
  }

  // The gates are input, output, forget and candidate.
  CellState lstm(Value from_input, const CellState& state) {
    const Value gates = from_input + from_hidden(state.hidden, 0, 4);
    const auto opening = [&](std::int64_t index, Value cell) {
      const Value sum = gate(gates, index);
      return activate(0, n_.has(kPeepholes) ? sum + cell * gate(own(kPeepholes), index) : sum);
    };
    const Value admitted = opening(0, state.cell);
    const Value kept = n_.flag("input_forget") ? 1 - admitted : opening(2, state.cell);
    const Value cell = kept * state.cell + admitted * activate(1, gate(gates, 3));
    return {opening(1, cell) * activations_.at(2)(cell), cell};
  }

  Value initial(Input input, bool batch_first) {
    const std::int64_t batch = n_.input(kSequence).dim(batch_first ? 0 : 1);
    if (!n_.has(input)) return full(n_.graph(), Dtype::Float32, {batch, width_}, 0);
    return view(select(n_.input(input), batch_first ? 1 : 0, index_), {batch, width_});
  }

 private:
  Value own(Input input) { return select(n_.input(input), 0, index_); }
  Value gate(Value gates, std::int64_t i) const { return narrow(gates, -1, i * width_, width_); }
  Value activate(std::size_t i, Value x) { return activations_.at(i)(clamp(x, -limit_, limit_)); }

  // The input's biases, or the hidden state's.
  Value bias(std::int64_t half) {
    return n_.has(kBiases) ? select(view(own(kBiases), {2, -1}), 0, half) : Value{};
  }

  Value from_hidden(Value hidden, std::int64_t first_gate, std::int64_t gates) {
    const auto rows = [&](Value x) {
      return x ? narrow(x, 0, first_gate * width_, gates * width_) : x;
    };
    return affine(hidden, rows(own(kHiddenWeights)), rows(bias(1)));
  }

  Node& n_;
  std::int64_t index_;
  std::vector<Activation> activations_;
  std::int64_t width_;
  double limit_;
};

using Step = CellState (Direction::*)(Value from_input, const CellState& state);

// Whether each sequence has each step. Null if all have all.
Value steps_present(Node& n, const control::Scan& scan) {
  if (!n.has(kLengths)) return {};
  const Value lengths = along(view(n.input(kLengths), {-1}), 1 - scan.axis, 3);
  if (known_ints(lengths) == Ints(lengths.type().elements(), scan.steps)) return {};
  return gt(lengths, along(arange(n.graph(), scan.steps), scan.axis, 3));
}

// Returns the hidden state at every step, and leaves the last state.
Value run_layer(Node& n, Direction& layer, Step step, bool backwards, CellState& state) {
  const Value sequence = n.input(kSequence);
  const std::int64_t axis = n.flag("layout") ? 1 : 0;
  const control::Scan scan{sequence.dim(axis), axis, backwards, n.flow().most_unrolled()};
  const RecurrentCell cell{std::bind_front(&Direction::from_inputs, &layer),
                           std::bind_front(step, &layer)};
  return run_cell(cell, scan, sequence, state, steps_present(n, scan));
}

Results recurrent(Node& n, Step step, const Texts& default_activations) {
  ensure(n.input(kSequence).rank() == 3, "the input's rank is not 3");
  const std::string direction = n.text("direction", "forward");
  const std::int64_t count = direction == "bidirectional" ? 2 : 1;
  ensure(count == 2 || direction == "forward" || direction == "reverse", "there is no direction {}",
         direction);
  const bool batch_first = n.flag("layout");
  const bool has_cell = step == &Direction::lstm;
  const Texts names = n.texts("activations");
  ActivationReader reader(n);

  Values sequences;
  Values hiddens;
  Values cells;
  for (std::int64_t index = 0; index < count; ++index) {
    std::vector<Activation> activations;
    for (std::size_t i = 0; i < default_activations.size(); ++i) {
      activations.push_back(reader.read(names.empty()
                                            ? default_activations[i]
                                            : names.at(index * default_activations.size() + i)));
    }
    Direction layer(n, index, std::move(activations));
    CellState state{layer.initial(kInitialHidden, batch_first),
                    has_cell ? layer.initial(kInitialCell, batch_first) : Value{}};
    sequences.push_back(run_layer(n, layer, step, index == 1 || direction == "reverse", state));
    hiddens.push_back(state.hidden);
    cells.push_back(state.cell);
  }
  const std::int64_t axis = batch_first ? 1 : 0;
  Values results{stack(sequences, axis + 1), stack(hiddens, axis)};
  if (has_cell) results.push_back(stack(cells, axis));
  return results;
}

constexpr std::array kRecurrentTable{
    Import{"RNN", [](Node& n) { return recurrent(n, &Direction::rnn, {"Tanh"}); }},
    Import{"GRU", [](Node& n) { return recurrent(n, &Direction::gru, {"Sigmoid", "Tanh"}); }},
    Import{"LSTM",
           [](Node& n) { return recurrent(n, &Direction::lstm, {"Sigmoid", "Tanh", "Tanh"}); }},
};

}  // namespace

const Imports kRecurrentImports = kRecurrentTable;

}  // namespace paddock::onnx
