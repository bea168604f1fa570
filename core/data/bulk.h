// Evaluating a whole data set on the host's threads, in memory that does not grow with its size.
#pragma once

#include <functional>
#include <vector>

#include "core/data/calls.h"
#include "core/data/methods.h"
#include "core/data/npz.h"

namespace paddock {

// Outputs in memory order, as a caller has them: dequantized where the program leaves that to it.
struct CallResult {
  std::vector<ir::Tensor> program;
  std::vector<ir::Tensor> reference;  // Empty without a reference.
};

// Runs a lowered program, and beside it any reference graph with PyTorch's dtypes, on each call.
// `consume` gets the results one at a time and in order. If there is state, so do the graphs.
void evaluate_calls(const ir::Graph& program, const Signature& signature,
                    const ir::Graph* reference, const UserCalls& calls,
                    const std::function<void(std::size_t call, const CallResult&)>& consume);

// Writes outputs.npz: output_0, output_1, ... as PyTorch returns them.
class OutputFile {
 public:
  OutputFile(const std::vector<TensorSpec>& outputs, const Stacking& stacking);
  // With keys such as step.output_0, which have a row for each call to that method.
  OutputFile(const Methods& methods, const CallSequence& sequence);

  // The next call's outputs, in memory order, dequantized or not.
  void add(const std::vector<ir::Tensor>& outputs, std::size_t method = 0);
  DataFile finish() const { return writer_.finish(); }

 private:
  struct Column {
    TensorSpec spec;
    std::size_t array = 0;
  };

  void add_method(std::string_view prefix, const std::vector<TensorSpec>& outputs,
                  const Stacking& stacking);

  std::vector<std::vector<Column>> columns_;  // By method.
  std::size_t arrays_ = 0;
  NpzWriter writer_;
};

// Writes the same file from calls that are all in memory.
DataFile output_file(const std::vector<TensorSpec>& outputs, const Calls& calls,
                     const Stacking& stacking = {});
DataFile output_file(const Methods& methods, const CallSequence& sequence, const Calls& calls);

}  // namespace paddock
