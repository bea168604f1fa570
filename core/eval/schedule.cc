#include "core/eval/schedule.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/eval/compute.h"
#include "core/ir/control/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock::eval {
namespace {

using control::Statement;
using ir::Tensor;
using ir::Value;

constexpr std::int64_t kMostIterations = 1 << 18;  // Of all loops in one call.

ir::Operands operands_of(const Statement& statement) {
  const Value node = statement.node;
  switch (statement.kind) {
    case Statement::Kind::If: return node.operands().first(1);
    case Statement::Kind::Else: return control::Branch(node).if_true;
    case Statement::Kind::EndIf: return control::Branch(node).if_false;
    case Statement::Kind::Loop: return node.operand(0).operands();
    case Statement::Kind::Repeat: return node.operands().subspan(1);
    case Statement::Kind::Compute: break;
  }
  return node.is(control::kResult) ? ir::Operands{} : node.operands();
}

}  // namespace

// One call. Each of its steps returns the position of the next.
class Schedule::Run {
 public:
  Run(const Schedule& schedule, std::span<const Tensor> given, const Evaluator::Observer& observe)
      : steps_(schedule.steps_), observe_(observe), values_(given.begin(), given.end()) {
    values_.resize(steps_.size());
    for (std::size_t at = given.size(); at < steps_.size();) {
      const std::size_t next = execute(at, read(steps_[at].operands));
      if (next > at) {
        for (const std::size_t position : steps_[at].dropped) values_[position].reset();
      }
      at = next;
    }
  }

  std::vector<Tensor> read(const Positions& positions) const {
    std::vector<Tensor> tensors;
    for (const std::size_t position : positions) tensors.push_back(values_[position].value());
    return tensors;
  }

 private:
  struct Slots {
    std::vector<Tensor> values;
    std::vector<Bytes> collected;
    std::int64_t limit = 0;
    std::int64_t iteration = 0;
  };

  std::size_t execute(std::size_t at, std::vector<Tensor> operands) {
    const Step& step = steps_[at];
    switch (step.kind) {
      case Kind::Compute:
        define(at, step.node, operands,
               step.node.is(control::kResult) ? read_slot(step)
                                              : compute(step.node, step.kernel, operands));
        return at + 1;
      case Kind::If: return (operands[0].int_at(0) != 0 ? at : step.partner) + 1;
      case Kind::Else:
      case Kind::EndIf: slots_[step.owner].values = std::move(operands); return step.partner + 1;
      case Kind::Loop:
        slots_[at] = {.values = {operands.begin() + 1, operands.end()},
                      .collected = std::vector<Bytes>(control::Loop(step.node).collected.size()),
                      .limit = operands[0].int_at(0)};
        return iterate(at);
      case Kind::Repeat: return repeat(step.owner, operands);
    }
    std::unreachable();
  }

  void define(std::size_t at, Value node, std::span<const Tensor> operands, Tensor value) {
    if (observe_ && !node.is(ir::kConstant)) observe_(node, operands, value);
    values_[at] = std::move(value);
  }

  Tensor read_slot(const Step& step) const {
    const Slots& slots = slots_.at(step.owner);
    const std::size_t slot = control::slot_of(step.node);
    if (slot < slots.values.size()) return slots.values[slot];
    return {step.node.dtype(), step.node.shape(), slots.collected.at(slot - slots.values.size())};
  }

  std::size_t iterate(std::size_t loop) {
    const Slots& slots = slots_[loop];
    if (slots.iteration >= slots.limit) return steps_[loop].partner + 1;
    const Value start = steps_[loop].node.operand(0);
    if (++iterations_ > kMostIterations) {
      throw bad_input("the loop has not ended after {} iterations in one call", kMostIterations)
          .at(to_string(start.origin()))
          .remedy(
              fmt::format("Pass inputs for which it ends sooner, with {}.", option_ref("input")));
    }
    define(loop, start, {}, Tensor::from_ints(start.dtype(), {1}, ir::Ints{slots.iteration}));
    return loop + 1;
  }

  std::size_t repeat(std::size_t loop, std::span<const Tensor> operands) {
    Slots& slots = slots_[loop];
    std::ranges::copy(operands.subspan(1, slots.values.size()), slots.values.begin());
    for (auto item = operands.end() - std::ssize(slots.collected); Bytes & rows : slots.collected) {
      const ByteView row = (item++)->bytes();
      rows.insert(rows.end(), row.begin(), row.end());
    }
    slots.iteration = operands[0].int_at(0) != 0 ? slots.iteration + 1 : slots.limit;
    return iterate(loop);
  }

  const std::vector<Step>& steps_;
  const Evaluator::Observer& observe_;
  std::vector<std::optional<Tensor>> values_;
  std::map<std::size_t, Slots> slots_;  // By the position of their owner.
  std::int64_t iterations_ = 0;
};

Schedule::Schedule(const ir::Values& nodes, ir::Operands given, ir::Operands roots) {
  // By node id. A map, so that folding a few constants costs nothing in a large graph.
  std::unordered_map<std::size_t, std::size_t> positions;
  const auto positions_of = [&](ir::Operands values) {
    Positions all;
    for (const Value value : values) all.push_back(positions.at(value.id()));
    return all;
  };
  for (const Value node : given) {
    positions.emplace(node.id(), steps_.size());
    steps_.push_back({.node = node});
  }
  for (const Statement& statement : control::linearize(nodes, roots)) {
    const auto [kind, node, runs] = statement;
    const std::size_t at = steps_.size();
    const std::size_t first = positions.emplace(node.id(), at).first->second;
    if (kind == Kind::Compute && first != at) continue;
    steps_.push_back(
        {kind, node, kernel_for(node), positions_of(operands_of(statement)), first, at});
    if (node.is(control::kResult)) steps_[at].owner = positions.at(node.operand(0).id());
    if (kind == Kind::Loop) positions.emplace(node.operand(0).id(), at);
    if (kind == Kind::Else || kind == Kind::Repeat) steps_[first].partner = at;
    if (kind == Kind::EndIf) steps_[steps_[first].partner].partner = at;
  }
  roots_ = positions_of(roots);
  find_last_uses();
}

// What a loop reads from before it is needed until the loop ends.
void Schedule::find_last_uses() {
  Positions last_uses(steps_.size());
  Positions loops;
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    last_uses[at] = at;
    for (const std::size_t operand : steps_[at].operands) {
      const auto later_loop = std::ranges::upper_bound(loops, operand);
      const std::size_t until = later_loop == loops.end() ? at : steps_[*later_loop].partner;
      last_uses[operand] = std::max(last_uses[operand], until);
    }
    if (steps_[at].kind == Kind::Loop) loops.push_back(at);
    if (steps_[at].kind == Kind::Repeat) loops.pop_back();
  }
  for (const std::size_t root : roots_) last_uses[root] = steps_.size();
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    if (last_uses[at] < steps_.size()) steps_[last_uses[at]].dropped.push_back(at);
  }
}

std::vector<Tensor> Schedule::run(std::span<const Tensor> given,
                                  const Evaluator::Observer& observe) const {
  return Run(*this, given, observe).read(roots_);
}

std::uint64_t Schedule::peak_bytes() const {
  const auto size_at = [&](std::size_t position) {
    const Value node = steps_[position].node;
    return node.is(ir::kConstant) ? 0 : node.type().size_bytes();
  };
  std::int64_t live = 0;
  std::int64_t peak = 0;
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    peak = std::max(peak, live += size_at(at));
    for (const std::size_t position : steps_[at].dropped) live -= size_at(position);
  }
  return peak;
}

}  // namespace paddock::eval
