// One operator of the file, as its translation sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string_view>
#include <vector>

#include "core/frontends/tflite/tensor.h"
#include "core/ir/constraints.h"

namespace paddock::tflite {

// By the id of one of the graph's inputs, the values that it may hold.
using InputRanges = std::map<std::size_t, ValueRange>;

// A table that the file leaves out has its fields' defaults.
const void* empty_table();

// What an operator keeps from call to call, by names of its own.
struct Memory {
  std::function<Value(std::string_view name, const ir::Tensor& initial)> recall;
  std::function<void(std::string_view name, Value next)> remember;
};

class Node {
 public:
  // An input that is left out is null.
  Node(ir::Graph& graph, const fb::Operator& table, std::vector<Tensor*> inputs,
       std::vector<Tensor*> outputs, InputRanges& ranges, std::int64_t most_unrolled = 0,
       Memory memory = {});

  ir::Graph& graph() const { return graph_; }
  const fb::Operator& table() const { return table_; }
  std::int64_t most_unrolled() const { return most_unrolled_; }
  template <typename Options>
  const Options& options() const {
    const Options* given = table_.options_as<Options>();
    return given != nullptr ? *given : *static_cast<const Options*>(empty_table());
  }

  std::size_t input_count() const { return inputs_.size(); }
  bool has_input(std::size_t index) const;
  // Has its value.
  const Tensor& input(std::size_t index = 0) const;
  Value value(std::size_t index = 0) const { return input(index).value; }
  // Of a float layer. Null if it is left out.
  Value weights(std::size_t index) const;

  // Whether an input is known when compiling, as the next three must be.
  bool knows(std::size_t index) const;
  ir::Tensor constant(std::size_t index) const;
  Ints ints(std::size_t index) const;  // Each saturates to 32 bits.
  std::int64_t integer(std::size_t index) const;
  // int32 indices into an axis of this size, which seeded inputs then keep within.
  Value indices(std::size_t index, std::int64_t size) const;

  std::size_t output_count() const { return outputs_.size(); }
  // Its type and scale. Its shape is what the file declares, which may be stale.
  const Tensor& output(std::size_t index = 0) const;

  // Refuses any other dtype of an input, and returns whether it is a float. uint8 counts as int8.
  bool takes(std::initializer_list<Dtype> dtypes, std::size_t index = 0) const;
  // Gives a variable tensor the value that later operators, and the next call, find.
  void update(std::size_t index, Value next) const;
  const Memory& memory() const { return memory_; }
  // The most among its inputs and outputs.
  int unsigned_bits() const;

 private:
  Tensor& any_input(std::size_t index) const;

  ir::Graph& graph_;
  const fb::Operator& table_;
  std::vector<Tensor*> inputs_;
  std::vector<Tensor*> outputs_;
  InputRanges& ranges_;
  std::int64_t most_unrolled_;
  Memory memory_;
};

}  // namespace paddock::tflite
