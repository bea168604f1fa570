// The kernel calls that make one tile, wherever its sources, its result and its scratch lie.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/backends/cortex_m/unplanned_program.h"
#include "core/memory/split/chain.h"
#include "core/memory/split/workspace.h"

namespace paddock::cortex_m {

struct TileCode {
  // In the calls' operands, each source goes by its position and the constants by kConstants up.
  static constexpr memory::TensorId kResult = 1U << 30;
  static constexpr memory::TensorId kScratch = kResult + 1;
  static constexpr memory::TensorId kConstants = kResult + 2;

  std::vector<Call> calls;
  std::vector<std::shared_ptr<const Bytes>> constants;
  split::KernelNeeds needs;
};

// Chooses the kernels for a graph: the tuned ones, or else the reference kernels.
using SelectKernels = std::function<UnplannedProgram(const ir::Graph& graph, bool tuned)>;

// Most tiles of a step have the same code, and all have the same weights. Each is made once.
class TileCompiler {
 public:
  TileCompiler(const UnplannedProgram& whole, const split::Network& network, SelectKernels select)
      : whole_(whole), network_(network), select_(std::move(select)) {}

  // Null if no code is sure to give the bytes that the whole step does.
  const TileCode* code_for(const split::Action& action);

 private:
  std::optional<TileCode> compile(const split::Action& action, const ir::Graph& graph);
  std::shared_ptr<const Bytes> share(split::StepId step, std::shared_ptr<const Bytes> constant);

  const UnplannedProgram& whole_;
  const split::Network& network_;
  SelectKernels select_;
  TileCode move_{.calls = {{.operands = {{0, 0, INT32_MAX}, {TileCode::kResult, 0, INT32_MAX}}}}};
  std::map<std::vector<std::int64_t>, std::optional<TileCode>> codes_;
  std::multimap<std::pair<split::StepId, std::size_t>, std::shared_ptr<const Bytes>> constants_;
};

}  // namespace paddock::cortex_m
