#include "core/backends/cortex_m/split/split_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/memory/split/validate.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using memory::Role;
using memory::StepId;
using memory::TensorId;
using split::Chain;
using split::Storage;

// The layer of each step of a chain, from its first. A reshape belongs to the layer before it.
std::vector<std::uint32_t> layers_of(const Chain& chain) {
  std::vector<std::uint32_t> layers = {0};
  for (StepId step = chain.first() + 1; step <= chain.last(); ++step) {
    layers.push_back(layers.back() + (chain.network().steps[step].is_reshape ? 0 : 1));
  }
  return layers;
}

class Splitter {
 public:
  explicit Splitter(const UnplannedProgram& whole)
      : whole_(whole), homes_(whole.workload.tensors.size() + whole.workload.steps.size()) {}

  SplitProgram build(std::span<const CompiledChain* const> chains) && {
    for (const TensorId id : whole_.inputs) program_.inputs.push_back(home(id));
    for (const TensorId id : whole_.states) program_.states.push_back(home(id));
    StepId next = 0;
    for (const CompiledChain* compiled : chains) {
      while (next < compiled->chain.first()) add_whole_step(next++);
      add_chain(*compiled);
      next = compiled->chain.last() + 1;
    }
    while (next < whole_.routines.size()) add_whole_step(next++);
    for (const TensorId id : whole_.outputs) program_.outputs.push_back(home(id));
    return {std::move(program_), std::move(homes_)};
  }

 private:
  TensorId add_tensor(memory::Tensor tensor) {
    program_.workload.tensors.push_back(std::move(tensor));
    return program_.workload.tensors.size() - 1;
  }

  // A tensor that has no slot stays as it is.
  TensorId home(TensorId id) {
    if (homes_[id]) return *homes_[id];
    const TensorId kept = homes_[id].emplace(add_tensor(whole_.workload.tensors[id]));
    if (const auto data = whole_.data.find(id); data != whole_.data.end()) {
      program_.data[kept] = data->second;
    }
    return kept;
  }

  TensorId constant(const std::shared_ptr<const Bytes>& data) {
    const auto [known, is_new] = constants_.try_emplace(data.get());
    if (is_new) {
      known->second =
          add_tensor({.name = "constant", .size_bytes = data->size(), .role = Role::Constant});
      program_.data[known->second] = data;
    }
    return known->second;
  }

  void add_whole_step(StepId id) {
    memory::Step& step = program_.workload.steps.emplace_back(whole_.workload.steps[id]);
    Routine& routine = program_.routines.emplace_back(whole_.routines[id]);
    for (memory::Access& read : step.reads) read.tensor = home(read.tensor);
    for (memory::Access& write : step.writes) write.tensor = home(write.tensor);
    for (TensorId& operand : step.in_place) operand = home(operand);
    for (memory::Overlap& overlap : step.overlaps) overlap.operand = home(overlap.operand);
    for (Call& call : routine.calls) {
      for (Extent& operand : call.operands) operand.tensor = home(operand.tensor);
    }
    for (LayerPort& read : routine.layers.reads) read.tensor = home(read.tensor);
    for (LayerPort& write : routine.layers.writes) write.tensor = home(write.tensor);
  }

  void add_chain(const CompiledChain& compiled) {
    const Chain& chain = compiled.chain;
    const std::vector<std::uint32_t> layers = layers_of(chain);
    Routine routine;
    add_slots(compiled, layers, routine);
    program_.workload.steps.push_back(step_of(compiled));
    add_layers(chain, layers, routine.layers);
    for (std::size_t index = 0; const split::Action& action : compiled.actions) {
      const TileCode& code = *compiled.codes[index++];
      for (Call call : code.calls) {
        call.layer = layers[action.step - chain.first()];
        for (Extent& operand : call.operands) bind(operand, action, code, chain.network());
        if (!call.is_needless()) routine.calls.push_back(std::move(call));
      }
    }
    program_.routines.push_back(std::move(routine));
  }

  // A slot has the name and origin of an occupant, so that a placement of that one moves it.
  void add_slots(const CompiledChain& compiled, std::span<const std::uint32_t> layers,
                 Routine& routine) {
    const split::Network& network = compiled.chain.network();
    for (const split::Slot& slot : compiled.slots) {
      std::optional<TensorId> id;
      for (const auto& [tensor, bytes, first, last] : slot.occupants) {
        const bool is_scratch = tensor == network.scratch_of(first);
        const memory::Tensor& namesake =
            whole_.workload.tensors[is_scratch ? network.scratch_namesake(first) : tensor];
        if (!id) {
          id = add_tensor({.name = namesake.name,
                           .origin = namesake.origin,
                           .size_bytes = static_cast<std::uint64_t>(slot.bytes),
                           .role = Role::Scratch,
                           .alignment = runtime::kAlignment});
        }
        homes_[tensor] = id;
        const bool needs_suffix = is_scratch && namesake.role != Role::Scratch;
        routine.tiles.push_back({*id,
                                 {.name = namesake.name + (needs_suffix ? ".scratch" : ""),
                                  .size_bytes = static_cast<std::uint64_t>(bytes),
                                  .first_step = layers[first - compiled.chain.first()],
                                  .last_step = layers[last - compiled.chain.first()],
                                  .origin = namesake.origin}});
      }
    }
  }

  memory::Step step_of(const CompiledChain& compiled) {
    const Chain& chain = compiled.chain;
    const TensorId result = chain.network().steps[chain.last()].result;
    const std::vector<TensorId> sources = chain.sources();
    memory::Step step{.op = whole_.workload.steps[chain.last()].op};
    for (const auto& [id, size, bytes] : traffic_of(chain, compiled.slots)) {
      const memory::Access access{home(id), static_cast<std::uint64_t>(bytes)};
      if (!std::ranges::binary_search(sources, id)) {
        step.writes.insert(id == result ? step.writes.begin() : step.writes.end(), access);
        continue;
      }
      step.reads.push_back(access);
      const auto distance = static_cast<std::uint64_t>(chain.overlap_distance(id));
      if (distance < whole_.workload.tensors[result].size_bytes) {
        step.overlaps.push_back({access.tensor, distance});
      }
    }
    return step;
  }

  void add_layers(const Chain& chain, std::span<const std::uint32_t> layers, StepLayers& result) {
    const std::vector<split::Network::Step>& steps = chain.network().steps;
    for (StepId id = chain.first(); id <= chain.last(); ++id) {
      const std::uint32_t layer = layers[id - chain.first()];
      if (chain.link(id).storage == Storage::Whole) {
        result.writes.push_back({home(steps[id].result), layer});
      }
      if (layer < result.layers.size()) continue;
      result.layers.push_back(whole_.routines[id].layers.layers.front());
      for (TensorId source : steps[id].sources) {
        std::optional<StepId> writer = chain.writer_of(source);
        for (; writer && steps[*writer].is_reshape; writer = chain.writer_of(source)) {
          source = steps[*writer].sources.front();
        }
        if (writer) {
          result.layers.back().inputs.push_back(layers[*writer - chain.first()]);
        } else {
          result.reads.push_back({home(source), layer});
        }
      }
    }
  }

  // An operand of a tile ends with the tile's last element, whatever lies between its rows.
  void bind(Extent& operand, const split::Action& action, const TileCode& code,
            const split::Network& network) {
    if (operand.tensor >= TileCode::kConstants) {
      operand.tensor = constant(code.constants[operand.tensor - TileCode::kConstants]);
    } else if (operand.tensor == TileCode::kScratch) {
      operand.tensor = homes_[network.scratch_of(action.step)].value();
    } else {
      const auto& [tensor, box, layout] =
          operand.tensor == TileCode::kResult ? action.write : action.reads[operand.tensor];
      const std::int64_t width = network.tensors[tensor].width;
      const std::uint64_t start = box.start_in(layout) * width + operand.offset;
      const std::uint64_t end = box.end_in(layout) * width;
      operand = {home(tensor), start, std::min(operand.size, end - start)};
    }
  }

  const UnplannedProgram& whole_;
  UnplannedProgram program_;
  std::vector<std::optional<TensorId>> homes_;
  std::map<const Bytes*, TensorId> constants_;  // Of tiles.
};

}  // namespace

std::optional<CompiledChain> compile_chain(const split::Network& network,
                                           const split::Segment& segment, TileCompiler& compiler) {
  CompiledChain compiled{Chain(network, segment.last, *segment.tiling)};
  while (compiled.chain.first() > segment.first) {
    ensure(compiled.chain.extend(), "a chain cannot be built again");
    compiled.needs.push_back({.in_place = UINT64_MAX});
  }
  compiled.actions = compiled.chain.actions();
  for (const split::Action& action : compiled.actions) {
    const TileCode* code = compiled.codes.emplace_back(compiler.code_for(action));
    if (code == nullptr) return std::nullopt;
    if (action.is_move()) continue;
    split::KernelNeeds& needs = compiled.needs[action.step - segment.first];
    needs.scratch_bytes = std::max(needs.scratch_bytes, code->needs.scratch_bytes);
    needs.in_place &= code->needs.in_place;
  }
  compiled.slots = assign_slots(compiled.chain, compiled.needs);
  return compiled;
}

SplitProgram split_program(const UnplannedProgram& whole,
                           std::span<const CompiledChain* const> chains) {
  return Splitter(whole).build(chains);
}

std::optional<std::string> find_fault(const CompiledChain& compiled, const SplitProgram& split,
                                      const memory::Plan& plan) {
  constexpr std::int64_t kMemoryBytes = std::int64_t{1} << 36;
  // A tensor that the caller owns is a memory of its own.
  const auto flat_address = [&](TensorId id) {
    const std::optional<memory::Address> address = split.address_of(id, plan);
    if (!address) return (kMaxMemId + 1 + id) * kMemoryBytes;
    return address->mem_id * kMemoryBytes + static_cast<std::int64_t>(address->offset);
  };
  return split::validate(compiled.chain.network(), compiled.chain.first(), compiled.needs,
                         compiled.actions, flat_address);
}

}  // namespace paddock::cortex_m
