// Runs a .pte as ExecuTorch's Arm runner does: every tensor lies at its planned address, Ethos-U
// delegates run on the emulated NPU, and portable kernels on the host evaluator.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "core/backends/ethos_u/npu_call.h"
#include "core/formats/pte/program.h"
#include "core/runner/cpu_program.h"
#include "core/runner/loop_calls.h"
#include "core/runner/observations.h"
#include "core/runner/portable_call.h"

namespace paddock::runner {

using ethos_u::Npu;

// Of one call. ExecuTorch's runtime stops there too, unless it is built with another limit.
inline constexpr std::uint64_t kMaxInstructions = 10'000'000;

class Runner {
 public:
  // The planned regions by mem_id, and then one for each tensor that has none.
  struct Memory {
    std::deque<npu::Region> regions;
    Observations observations;
  };

  // Runs one of the file's methods. Those that are given one `memory` share their planned regions.
  // The file must outlive the runner.
  Runner(ByteView pte, const Npu& npu, std::stop_token stop = {}, std::size_t method = 0,
         std::shared_ptr<Memory> memory = std::make_shared<Memory>());

  // Takes and returns the bytes of each tensor. State carries over to the next call. An error names
  // the instruction, and for the NPU the command.
  std::vector<Bytes> call(const std::vector<ByteView>& inputs);

  const Observations& observations() const { return observations_; }
  // How often each instruction ran in the first call.
  const std::vector<std::uint64_t>& runs() const { return runs_; }
  // One for each instruction that calls no delegate, as of the first call.
  std::vector<CpuCall> cpu_calls() const;

 private:
  struct Place {
    npu::Region* region = nullptr;
    std::int64_t offset = 0;
    std::int64_t size = 0;
  };

  void place_tensors();
  const Place& place_of(pte::ValueId tensor) const;
  Bytes read(pte::ValueId tensor);
  void write(pte::ValueId tensor, ByteView bytes);
  std::string current_place() const;

  const PortableCall& lowered(const pte::KernelCall& call);
  void note_first_run(const ir::Graph& graph, std::vector<ir::Tensor> inputs);

  void execute(const pte::KernelCall& call);
  void execute(const RowWrite& write);
  void execute(const pte::DelegateCall& call);
  void execute(const pte::MoveValue& move);
  void execute(const pte::JumpUnless& jump);

  pte::Method method_;
  Npu npu_;
  std::stop_token stop_;
  std::set<pte::ValueId> read_values_;
  std::set<pte::ValueId> loop_scalars_;
  std::shared_ptr<Memory> memory_;
  std::deque<npu::Region>& regions_ = memory_->regions;
  Observations& observations_ = memory_->observations;
  std::vector<Place> places_;  // By value.
  // By instruction, and by the values of the loop scalars among its arguments.
  std::map<std::pair<std::size_t, ir::Ints>, PortableCall> lowered_calls_;
  std::size_t current_ = 0;
  std::size_t next_ = 0;
  bool is_first_call_ = true;
  std::vector<std::uint64_t> runs_;
  std::map<std::size_t, CpuCall> first_runs_;  // By instruction.
};

}  // namespace paddock::runner
