// What the recurrent layers of all formats share.
#pragma once

#include <functional>

#include "core/ir/control/build.h"

namespace paddock::aten {

// What a cell carries from step to step; only an LSTM has the second.
struct CellState {
  ir::Value hidden;
  ir::Value cell;
};

struct RecurrentCell {
  // The input's share of all gates, for one step or for many.
  std::function<ir::Value(ir::Value inputs)> from_inputs;
  std::function<CellState(ir::Value from_input, const CellState& state)> step;
};

// Returns the hidden state at every step, and leaves the last state. Where `mask` is false, a
// sequence keeps its state and puts out zeros. It may be null.
ir::Value run_cell(const RecurrentCell& cell, const control::Scan& scan, ir::Value sequence,
                   CellState& state, ir::Value mask = {});

}  // namespace paddock::aten
