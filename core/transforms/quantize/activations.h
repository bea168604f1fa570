// The tensors that the program stores, each with a scale and a precision of its own. All other
// values are int32 inside a kernel, or are a stored tensor's integers moved about.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/transforms/quantize/operations.h"

namespace paddock::quantize {

// A place for a quantize and a dequantize node. Folding moves them back through movement.
struct Activation {
  ir::Value node;
  ir::Value producer;     // The operation that computes the numbers, before any movement.
  ir::Values operations;  // All since the activations before.
  std::vector<std::size_t> sources;  // Those activations.
  ir::Values readers;                // The operations that read it, however it was moved.
  bool is_input = false;
  bool is_output = false;
  bool is_state = false;  // It is written to, or read from, a state or a slot.
  // A copy of its one source that only layers read, since they may do with less precision.
  bool is_layer_copy = false;

  bool feeds_layer() const;
};

class Activations {
 public:
  // With `copies_inputs`, layers read a copy of an input even if nothing else reads it.
  explicit Activations(const Operations& operations, bool copies_inputs = false);

  const Operations& operations() const { return operations_; }
  const ir::Graph& graph() const { return operations_.graph(); }
  std::size_t size() const { return all_.size(); }
  const Activation& operator[](std::size_t index) const { return all_[index]; }
  auto begin() const { return all_.begin(); }  // In the order of execution.
  auto end() const { return all_.end(); }

  // The activation that a node is, or is a rearrangement of.
  std::optional<std::size_t> storage_of(ir::Value node) const { return storage_[node.id()]; }
  std::optional<std::size_t> at(ir::Value node) const;
  // Whether lowering must know the scale of an operation's result to compute it.
  bool must_be_stored(ir::Value node) const;
  // Whether `reader` takes int8 or int16 of `read`, and not an int32 value.
  bool needs_stored(ir::Value reader, ir::Value read) const;

 private:
  void place(bool copies_inputs);
  void store(ir::Value node);
  void note_readers();

  const Operations& operations_;
  std::vector<Activation> all_;
  std::vector<std::optional<std::size_t>> storage_;
};

}  // namespace paddock::quantize
