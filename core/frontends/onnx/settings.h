// Values that must be known when compiling, such as a shape or an axis.
//
// Most fold from constants. One that the model takes as an input is fixed to its value in the first
// call that the user gave, and the model is assumed to get no other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/data/arrays.h"
#include "core/transforms/decompose/call.h"

namespace paddock::onnx {

class Settings {
 public:
  // `arrays` has one for each input of the graph, or null. `is_state` says which are fed back.
  Settings(const ir::Graph& graph, std::vector<const Array*> arrays, std::vector<bool> is_state);

  // Whether `x` depends only on constants and small int32 or int64 inputs. `may_be_any_input` also
  // allows `x` to be a small input of another dtype.
  bool can_fix(ir::Value x, bool may_be_any_input) const;
  // Whether it can be fixed, and the user gave calls that agree on those inputs.
  bool is_alike_in_all_calls(ir::Value x) const;
  // Nothing if it cannot be fixed.
  std::optional<ir::Tensor> value_of(ir::Value x);

  // These hold for the whole program, wherever the value was needed.
  const std::vector<aten::Assumption>& assumptions() const { return assumptions_; }
  // Says which inputs have been fixed.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  std::size_t position_of(ir::Value input) const;
  ir::Tensor first_call_of(ir::Value input);

  const ir::Graph& graph_;
  std::vector<const Array*> arrays_;
  std::vector<bool> is_state_;
  std::vector<aten::Assumption> assumptions_;
  std::vector<std::string> notes_;
};

}  // namespace paddock::onnx
