// Elementwise operators of any dtype, as many to a kernel call as can share one.
#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <ranges>
#include <vector>

#include "core/backends/cortex_m/operations.h"
#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/walk.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

using runtime::Formula;
using runtime::Operation;
using Code = Operation::Code;

constexpr std::size_t kMaxNodes = 32;

// Whether a convolution or the like may compute this RESCALE or CLAMP for nothing.
bool ends_another_kernel(ir::Value node, const Fusion& fusion) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed && !interval_of(node)) return false;
  const ir::Value source = narrowed ? narrowed->source : skip_reshapes(node.operand(0), fusion);
  return tosa::count_macs(source) > 0 || source.is(tosa::kResize);
}

// An int8 tensor is small, and has faster kernels of its own. So have some of int16.
bool may_join(ir::Value node, ir::Value root, const Fusion& fusion) {
  return node.shape() == root.shape() && node.dtype() != ir::Dtype::Int8 && operations_of(node) &&
         (fusion.across_operators() || node.origin().node == root.origin().node) &&
         !fusion.must_be_exact(node) && !ends_another_kernel(node, fusion) &&
         !match_terms(node, fusion) && !match_interpolation(node, fusion);
}

// Up to `limit` nodes that lead to the root and that nothing else needs, the root last.
ir::Values nodes_for(ir::Value root, const Fusion& fusion, std::size_t limit) {
  struct Candidate {
    ir::Value node;
    int uses = 0;
  };
  // By id. When the last comes up, all of its users have been considered.
  std::map<std::size_t, Candidate> candidates;
  const auto add_operands = [&](ir::Value node) {
    for (const ir::Value operand : node.operands()) {
      ++candidates.try_emplace(operand.id(), operand).first->second.uses;
    }
  };
  ir::Values nodes = {root};
  add_operands(root);
  while (!candidates.empty() && nodes.size() < limit) {
    const auto [node, uses] = candidates.extract(std::prev(candidates.end())).mapped();
    const bool is_shared = uses < fusion.uses(node);
    if ((is_shared && !match_widened(node)) || !may_join(node, root, fusion)) continue;
    nodes.push_back(node);
    // The operands of a shared node must stay stored, because other tasks compute that node too.
    if (!is_shared) add_operands(node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

std::optional<std::int32_t> constant_bits(ir::Value value) {
  const ir::Tensor* tensor = value.constant();
  if (tensor == nullptr || tensor->elements() != 1) return std::nullopt;
  if (value.dtype() != ir::Dtype::Float32) return int32(tensor->ints().front());
  return std::bit_cast<std::int32_t>(tensor->as<float>().front());
}

// Turns nodes into operations, and gives their results slots.
class FormulaBuilder {
 public:
  explicit FormulaBuilder(const ir::Values& nodes) : root_(nodes.back()) {
    for (const ir::Value node : nodes) add_node(node);
    if (steps_.back().operation.code == Code::Load) {
      add_step(operation_by_constant(Code::Add, 0), {steps_.size() - 1});
    }
  }

  // Declines if the formula needs too many loops or slots.
  std::optional<Task> build() && {
    const Walk walk(root_.shape(), sources_);
    const std::int32_t slots = assign_slots();
    if (!walk.fits() || slots > Formula::kMaxSlots) return std::nullopt;

    std::vector<Operation> operations;
    for (const Step& step : steps_) {
      Operation& operation = operations.emplace_back(step.operation);
      if (operation.code != Code::Load) continue;
      const ir::Value source = task_.operands[operation.a].value;
      operation.argument =
          operation_with(Code::Load, walk.source_of(source.shape(), source.dtype())).argument;
    }
    const bool has_floats = std::ranges::any_of(operations, &Operation::has_floats);
    task_.kernel = has_floats ? runtime::Kernel::FormulaFloat : runtime::Kernel::Formula;
    task_.parameters = struct_bytes(formula_for(walk, slots));
    std::ranges::copy(array_bytes(operations), std::back_inserter(task_.parameters));
    return std::move(task_);
  }

 private:
  struct Step {
    Operation operation;
    std::vector<std::size_t> inputs;  // Earlier steps.
    std::size_t last_use = 0;
  };

  std::size_t add_step(const Operation& operation, std::vector<std::size_t> inputs) {
    for (const std::size_t input : inputs) steps_[input].last_use = steps_.size();
    steps_.push_back({.operation = operation, .inputs = std::move(inputs)});
    return steps_.size() - 1;
  }

  std::size_t step_for(ir::Value value) {
    if (const auto known = step_of_.find(value.id()); known != step_of_.end()) return known->second;
    const Operation load = {.code = Code::Load,
                            .a = static_cast<std::uint8_t>(task_.operands.size())};
    const bool in_place =
        value.shape() == root_.shape() && size_of(value.dtype()) >= size_of(root_.dtype());
    task_.operands.push_back({.value = value, .in_place = in_place});
    sources_.push_back(value.shape());
    return step_of_[value.id()] = add_step(load, {});
  }

  void add_node(ir::Value node) {
    std::vector<Operation> operations = operations_of(node).value();
    ir::Values operands = node.copy_operands();
    if (const auto bits = operands.size() == 2 ? constant_bits(operands[1]) : std::nullopt) {
      operations.front().b = Operation::kConstant;
      operations.front().constant = *bits;
      operands.pop_back();
    }
    std::vector<std::size_t> inputs;
    for (const ir::Value operand : operands) inputs.push_back(step_for(operand));
    if (node.is(tosa::kTable)) {
      operations.front().argument.front() = int32(std::ssize(task_.operands));
      const ByteView table = node.attributes().tensor("table").bytes();
      task_.operands.push_back({.data = {table.begin(), table.end()}});
    }
    for (const Operation& operation : operations) inputs = {add_step(operation, inputs)};
    step_of_[node.id()] = inputs.front();
    if (!task_.principal || !(node.is(tosa::kRescale) || node.is(tosa::kClamp))) {
      task_.principal = node;
    }
  }

  // Returns how many it takes.
  std::int32_t assign_slots() {
    std::vector<std::size_t> busy_until;
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      auto& [operation, inputs, last_use] = steps_[index];
      const auto slot_of = [&](std::size_t input) {
        return steps_[inputs[input]].operation.target;
      };
      if (!inputs.empty()) operation.a = slot_of(0);
      if (inputs.size() > 1) operation.b = slot_of(1);
      if (inputs.size() > 2) operation.c = slot_of(2);
      const auto free = std::ranges::find_if(busy_until, [&](auto end) { return end <= index; });
      operation.target = static_cast<std::uint8_t>(free - busy_until.begin());
      (free == busy_until.end() ? busy_until.emplace_back() : *free) = last_use;
    }
    return int32(std::ssize(busy_until));
  }

  Formula formula_for(const Walk& walk, std::int32_t slots) const {
    constexpr std::int32_t kWholeVectors = ~3;
    const std::int32_t slot_words = (Formula::kStackWords / slots) & kWholeVectors;
    const std::array counts = walk.counts();
    const std::int32_t length = std::min(counts.back(), slot_words);
    return {.counts = counts,
            .tile_lines = length < counts.back() ? 1 : slot_words / length,
            .tile_length = length,
            .result_width = int32(size_of(root_.dtype())),
            .operations = int32(std::ssize(steps_))};
  }

  ir::Value root_;
  Task task_;
  std::vector<ir::Shape> sources_;
  std::vector<Step> steps_;
  std::map<std::size_t, std::size_t> step_of_;  // By the id of a value.
};

}  // namespace

std::optional<Task> match_formula(ir::Value node, const Fusion& fusion) {
  if (!operations_of(node)) return std::nullopt;
  for (std::size_t limit = kMaxNodes; limit > 0;) {
    const ir::Values nodes = nodes_for(node, fusion, limit);
    if (std::optional<Task> task = FormulaBuilder(nodes).build()) return task;
    limit = nodes.size() / 2;
  }
  return std::nullopt;
}

}  // namespace paddock::cortex_m
