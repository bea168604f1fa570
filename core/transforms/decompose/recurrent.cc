#include "core/transforms/decompose/recurrent.h"

#include <array>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::aten {
namespace {

// Takes the input's and the hidden state's contributions to all gates.
using Cell = CellState (*)(Value from_input, Value from_hidden, const CellState& state);

Value gate(Value gates, std::int64_t index, std::int64_t count) {
  const std::int64_t width = gates.dim(-1) / count;
  return narrow(gates, -1, index * width, width);
}

CellState tanh_cell(Value from_input, Value from_hidden, const CellState&) {
  return {tanh(from_input + from_hidden)};
}
CellState relu_cell(Value from_input, Value from_hidden, const CellState&) {
  return {relu(from_input + from_hidden)};
}

CellState lstm_cell(Value from_input, Value from_hidden, const CellState& state) {
  const Value gates = from_input + from_hidden;
  const Value admitted = sigmoid(gate(gates, 0, 4)) * tanh(gate(gates, 2, 4));
  const Value cell = sigmoid(gate(gates, 1, 4)) * state.cell + admitted;
  return {sigmoid(gate(gates, 3, 4)) * tanh(cell), cell};
}

CellState gru_cell(Value from_input, Value from_hidden, const CellState& state) {
  const Value reset = sigmoid(gate(from_input, 0, 3) + gate(from_hidden, 0, 3));
  const Value update = sigmoid(gate(from_input, 1, 3) + gate(from_hidden, 1, 3));
  const Value candidate = tanh(gate(from_input, 2, 3) + reset * gate(from_hidden, 2, 3));
  return {candidate + update * (state.hidden - candidate)};
}

template <Cell kCell>
CellState initial_state(Call& c) {
  if (kCell != lstm_cell) return {c.tensor("hx")};
  const Values both = c.tensors("hx");
  ensure(both.size() == 2, "an LSTM has two states");
  return {both[0], both[1]};
}

template <Cell kCell>
Object single_step(Call& c) {
  const CellState state = initial_state<kCell>(c);
  const auto [hidden, cell] =
      kCell(affine(c.self(), c.tensor("w_ih"), c.optional_tensor("b_ih")),
            affine(state.hidden, c.tensor("w_hh"), c.optional_tensor("b_hh")), state);
  return Values{hidden, cell};
}

// One layer in one direction.
struct Pass {
  Cell cell;
  std::span<const Value> parameters;  // Two weights, perhaps two biases, perhaps a projection.
  bool has_biases;
  std::int64_t time_axis;
  bool backwards;

  // Returns the hidden state at every step, and leaves the last state.
  Value run(Value sequence, CellState& state, std::int64_t most_unrolled) const {
    const auto layer = [&](Value x, std::size_t index) {
      return affine(x, parameters[index], has_biases ? parameters[index + 2] : Value{});
    };
    const auto step = [&](Value from_input, const CellState& before) {
      CellState next = cell(from_input, layer(before.hidden, 1), before);
      if (parameters.size() % 2 == 1) next.hidden = linear(next.hidden, parameters.back());
      return next;
    };
    return run_cell({[&](Value inputs) { return layer(inputs, 0); }, step},
                    {sequence.dim(time_axis), time_axis, backwards, most_unrolled}, sequence,
                    state);
  }
};

template <Cell kCell>
Object over_sequence(Call& c) {
  if (c.has("batch_sizes"))
    throw unsupported("a packed sequence has a shape that depends on the data")
        .remedy("Pass a padded batch.");
  const std::int64_t layers = c.integer("num_layers");
  if (const bool drops = c.real("dropout") != 0 && layers > 1; c.flag("train") && drops) {
    throw unsupported("the model was exported in training mode, where dropout is random")
        .remedy("Call model.eval() before exporting.");
  }
  const Values parameters = c.tensors("params");
  const bool has_biases = c.flag("has_biases");
  const std::int64_t directions = c.flag("bidirectional") ? 2 : 1;
  const std::int64_t per_pass =
      std::ssize(parameters) / std::max<std::int64_t>(layers * directions, 1);
  ensure(per_pass >= (has_biases ? 4 : 2), "there are too few parameters");
  const CellState initial = initial_state<kCell>(c);

  Value sequence = c.self();
  Values hiddens;
  Values cells;
  for (std::int64_t layer = 0; layer < layers; ++layer) {
    Values outputs;
    for (std::int64_t index = layer * directions; index < (layer + 1) * directions; ++index) {
      const Pass pass{kCell, std::span(parameters).subspan(index * per_pass, per_pass), has_biases,
                      c.flag("batch_first") ? 1 : 0, index % directions == 1};
      CellState state{select(initial.hidden, 0, index),
                      initial.cell ? select(initial.cell, 0, index) : Value{}};
      outputs.push_back(pass.run(sequence, state, c.facts().most_unrolled));
      hiddens.push_back(state.hidden);
      cells.push_back(state.cell);
    }
    sequence = cat(outputs, -1);
  }
  return Values{sequence, stack(hiddens, 0), initial.cell ? stack(cells, 0) : Value{}};
}

constexpr std::array kRecurrentTable{
    Operator{"lstm", over_sequence<lstm_cell>},
    Operator{"gru", over_sequence<gru_cell>},
    Operator{"rnn_tanh", over_sequence<tanh_cell>},
    Operator{"rnn_relu", over_sequence<relu_cell>},
    Operator{"lstm_cell", single_step<lstm_cell>},
    Operator{"gru_cell", single_step<gru_cell>},
    Operator{"rnn_tanh_cell", single_step<tanh_cell>},
    Operator{"rnn_relu_cell", single_step<relu_cell>},
};

}  // namespace

// A short sequence gives all inputs to their layer at once, which is faster. A loop gives it one
// step at a time, so that no buffer holds the gates of all steps.
Value run_cell(const RecurrentCell& cell, const control::Scan& scan, Value sequence,
               CellState& state, Value mask) {
  const bool is_loop = scan.steps > scan.most_unrolled;
  const auto present = [](Value first, Value second) {
    return second ? Values{first, second} : Values{first};
  };
  const auto state_in = [has_cell = static_cast<bool>(state.cell)](const Values& values) {
    return CellState{values[0], has_cell ? values[1] : Value{}};
  };
  const auto step = [&](const Values& carried, const Values& items) {
    const auto [hidden, memory] =
        cell.step(is_loop ? cell.from_inputs(items[0]) : items[0], state_in(carried));
    control::Iteration made{present(hidden, memory), {mask ? where(items[1], hidden, 0) : hidden}};
    for (std::size_t i = 0; mask && i < carried.size(); ++i)
      made.next[i] = where(items[1], made.next[i], carried[i]);
    return made;
  };
  const Values results =
      control::scan(scan, present(state.hidden, state.cell),
                    present(is_loop ? sequence : cell.from_inputs(sequence), mask), step);
  state = state_in(results);
  return results.back();
}

const Family kRecurrent{"Recurrent layers", kRecurrentTable};

}  // namespace paddock::aten
