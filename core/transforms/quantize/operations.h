// A float graph's nodes, grouped into the operations that integers compute in one go: a chain of
// pointwise operators is one table, and a product with a reciprocal is one division.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

enum class Kind : std::uint8_t {
  None,        // A constant, a node inside an operation, or one that has nothing to do with floats.
  Source,      // An input, a state, a slot, or a conversion to float.
  Layer,       // A convolution, a matrix product or a pool.
  Movement,    // Moves, picks or clamps elements, and so commutes with quantization.
  Table,       // A pointwise function of one tensor.
  Arithmetic,  // Computes in int32.
};

struct Operation {
  Kind kind = Kind::None;
  ir::Values reads;    // Float tensors other than constants; twice if it reads one twice.
  ir::Values readers;  // Likewise.
  bool is_output = false;
  bool is_next_state = false;  // Or it is written to a slot of a branch or a loop.
  bool feeds_layer = false;    // Directly or through movement.
  // Part of a softmax, a norm or a recurrent cell: see sensitive.h.
  bool is_sensitive = false;
};

// An operation goes by its last node.
class Operations {
 public:
  explicit Operations(const ir::Graph& graph);

  const ir::Graph& graph() const { return graph_; }
  const ir::Values& nodes() const { return nodes_; }  // In order.
  const Operation& operator[](ir::Value node) const { return operations_[node.id()]; }
  // The tensor of which a node is a pointwise function, or null.
  ir::Value argument(ir::Value node) const { return chains_[node.id()].argument; }
  // For a product that is a division, the operand that is a negative power; otherwise null.
  ir::Value inverse_in(ir::Value node) const;
  // Whether the operation passes on its operand's integers, with their scale.
  bool keeps_scale(ir::Value node) const;

 private:
  struct Chain {
    ir::Value argument;
    bool needs_table = false;
  };

  void find_chains(const ir::Values& all, const std::vector<bool>& is_sensitive);
  void find_operations(const ir::Values& all);
  Operation operation_of(ir::Value node) const;

  const ir::Graph& graph_;
  ir::Values nodes_;
  std::vector<Chain> chains_;
  std::vector<Operation> operations_;
};

// A float32 tensor that is not a constant.
bool is_activation(ir::Value node);
// A convolution, a matrix product or a pool.
bool is_layer(ir::Value node);
// A convolution or a linear layer.
bool has_weights(ir::Value node);
// x - max(x), with which a softmax begins.
bool is_softmax_shift(ir::Value node);
// A logarithm, a root or a reciprocal, which is infinitely steep at zero.
bool has_pole(ir::Value node);

}  // namespace paddock::quantize
