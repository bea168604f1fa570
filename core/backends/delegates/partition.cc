#include "core/backends/delegates/partition.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/backends/delegates/conversions.h"
#include "core/ir/control/ops.h"
#include "core/ir/portable/kernels.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"

namespace paddock::delegates {
namespace {

using control::Statement;
using ir::Value;

// The first port that has a value, or a conversion of it.
class PortIndex {
 public:
  explicit PortIndex(const ir::Graph& graph) {
    for (const auto& [name, value] : graph.inputs()) add(name, value);
    for (const ir::State& state : graph.states()) add(state.name, state.current);
    for (const auto& [name, value] : graph.outputs()) add(name, value);
    for (const ir::State& state : graph.states()) add(state.name + ".next", state.next);
  }

  std::string name_of(Value value) const { return find(value).name; }

  void sort(ir::Values& values) const {
    std::ranges::sort(values, {},
                      [&](Value value) { return std::pair(find(value).position, value.id()); });
  }

 private:
  struct Entry {
    std::string name;
    std::size_t position;
  };

  void add(const std::string& name, Value value) {
    entries_.try_emplace(unconverted(value).id(), name, entries_.size());
  }

  Entry find(Value value) const {
    const auto found = entries_.find(unconverted(value).id());
    return found != entries_.end()
               ? found->second
               : Entry{value.origin().node, std::numeric_limits<std::size_t>::max()};
  }

  std::unordered_map<std::size_t, Entry> entries_;
};

// A block runs in rounds, each made of portable calls and then one partition.
class Partitioner {
 public:
  Partitioner(const ir::Graph& graph, const tosa::Spec& spec)
      : graph_(graph), spec_(spec), ports_(graph), places_(graph.size()) {}

  std::vector<Stage> run() && {
    const ir::Values nodes = graph_.nodes();
    const std::vector<Statement> statements = control::linearize(nodes, graph_.results());
    place_all(statements);
    if (evict_lone_reshapes(nodes)) place_all(statements);

    for (const Value result : graph_.results()) demand(result);
    list_backwards(0);
    std::ranges::reverse(stages_);
    return std::move(stages_);
  }

 private:
  using BlockId = std::size_t;

  struct Place {
    bool outside = false;      // No partition computes it.
    bool is_constant = false;  // A partition can compute it from constants alone.
    BlockId block = 0;
    // The first round in which a partition can use it, and the first in which a call can.
    std::size_t for_partition = 0;
    std::size_t for_call = 0;
    bool demanded = false;
  };

  struct IsEarlier {
    bool operator()(Value a, Value b) const { return a.id() < b.id(); }
  };

  struct Round {
    std::priority_queue<Value, ir::Values, IsEarlier> calls;
    ir::Values outputs;  // Of its partition.
  };

  struct Block {
    BlockId parent = 0;
    std::optional<std::uint64_t> runs;
    std::vector<Round> rounds;
    // The first round with all that the branch or loop now being placed in it needs of this block.
    std::size_t for_nested = 0;
  };

  // A statement of a branch or a loop, and the block that it ends.
  struct Mark {
    Statement statement;
    std::optional<BlockId> ends;
  };

  Place& at(Value node) { return places_[node.id()]; }

  bool must_be_outside(Value node) {
    if (node.is(ir::kConstant)) return false;
    if (!tosa::is_tosa(node) && !boundary::is_conversion(node)) return true;
    const Value x = node.operand(0);
    const bool lacks_floats = !spec_.floating && (is_float(node.dtype()) || is_float(x.dtype()));
    if (tosa::is_tosa(node)) return node.is(tosa::kReshape) && lacks_floats;
    return lacks_floats || at(x).outside || x.is(ir::kConstant) || !can_spell_out(node);
  }

  void place_all(const std::vector<Statement>& statements) {
    blocks_.assign(1, {});
    marks_.clear();
    for (const Statement& statement : statements) {
      if (statement.kind == Statement::Kind::Compute) {
        blocks_[current_].runs = statement.runs;
        place(statement.node);
      } else {
        place_mark(statement);
      }
    }
  }

  // What comes from an outer block is there from the first round, since the inner one waits for it.
  Place use(Value value) {
    const Place& place = at(value);
    if (place.block == current_) return place;
    std::size_t& for_nested = blocks_[place.block].for_nested;
    for_nested = std::max(for_nested, place.for_call);
    return {};
  }

  void place(Value node) {
    const bool must_be = must_be_outside(node);
    Place place{.outside = at(node).outside || must_be, .is_constant = !must_be};
    for (const Value operand : node.operands()) {
      const Place source = use(operand);
      place.for_partition = std::max(place.for_partition, source.for_partition);
      place.for_call = std::max(place.for_call, source.for_call);
      place.is_constant = place.is_constant && at(operand).is_constant;
    }
    if (place.outside) {
      place.for_partition = place.for_call;
    } else if (tosa::is_tosa(node)) {
      place.for_call = place.for_partition + 1;
    }
    settle(node, place);
  }

  void settle(Value node, Place place) {
    place.block = current_;
    at(node) = place;
    std::vector<Round>& rounds = blocks_[current_].rounds;
    rounds.resize(std::max(rounds.size(), place.for_call + 1));
  }

  void place_mark(const Statement& statement) {
    using enum Statement::Kind;
    const Value node = statement.node;
    const bool is_first = statement.kind == If || statement.kind == Loop;
    marks_[node.id()].push_back({statement, is_first ? std::nullopt : std::optional(current_)});
    if (!is_first) current_ = blocks_[current_].parent;
    if (statement.kind == EndIf || statement.kind == Repeat) return place_construct(node);
    blocks_.push_back({.parent = current_});
    current_ = blocks_.size() - 1;
    if (statement.kind == Loop) settle(node.operand(0), {.outside = true});
  }

  // Its operands may lie in its own blocks too, whose `for_nested` no longer matters.
  void place_construct(Value node) {
    ir::Values operands = node.copy_operands();
    if (node.is(control::kRepeat))
      std::ranges::copy(node.operand(0).operands(), std::back_inserter(operands));
    std::size_t round = std::exchange(blocks_[current_].for_nested, 0);
    for (const Value operand : operands) round = std::max(round, use(operand).for_call);
    settle(node, {.outside = true, .for_partition = round, .for_call = round});
  }

  // Outside, a reshape usually costs nothing. A model that only reshapes keeps its one partition.
  bool evict_lone_reshapes(const ir::Values& nodes) {
    const auto round_of = [&](Value node) {
      return std::pair(at(node).block, at(node).for_partition);
    };
    std::set<std::pair<BlockId, std::size_t>> computing;
    for (const Value node : nodes) {
      if (tosa::is_tosa(node) && !node.is(tosa::kReshape)) computing.insert(round_of(node));
    }
    if (computing.empty() && marks_.empty() && std::ranges::none_of(nodes, portable::is_call))
      return false;
    bool evicted = false;
    for (const Value node : nodes) {
      if (node.is(tosa::kReshape) && !computing.contains(round_of(node)))
        evicted = at(node).outside = true;
    }
    return evicted;
  }

  // Makes the value a tensor of the .pte. Slots and counters are that already.
  void demand(Value value) {
    for (ir::Values pending = {value}; !pending.empty();) {
      const Value node = pending.back();
      pending.pop_back();
      if (node.operands().empty() || std::exchange(at(node).demanded, true)) continue;
      std::vector<Round>& rounds = blocks_[at(node).block].rounds;
      if (tosa::is_tosa(node) && !at(node).outside) {
        rounds[at(node).for_partition].outputs.push_back(node);
        continue;
      }
      if (!is_any(node, {&control::kLoop, &control::kResult}))
        rounds[at(node).for_call].calls.push(node);
      pending.insert(pending.end(), node.operands().begin(), node.operands().end());
    }
  }

  // Goes backwards, so that every later reader is known by the time that a round is built.
  void list_backwards(BlockId id) {
    Block& block = blocks_[id];
    for (std::size_t round = block.rounds.size(); round-- > 0;) {
      auto& [calls, outputs] = block.rounds[round];
      if (!outputs.empty()) stages_.emplace_back(build_partition(id, round));
      while (!calls.empty()) {
        const Value call = calls.top();
        calls.pop();
        if (!control::is_control(call)) {
          stages_.emplace_back(Statement{.node = call, .runs = block.runs});
          continue;
        }
        for (const auto& [statement, ends] : std::views::reverse(marks_.at(call.id()))) {
          stages_.emplace_back(statement);
          if (ends) list_backwards(*ends);
        }
      }
    }
  }

  // Conversions that widen are repeated wherever they are used, so that the narrow tensor crosses.
  // So are views of constants that were lifted out of a loop, since an NPU needs its weights
  // inside.
  bool belongs_to(BlockId block, std::size_t round, Value node) {
    const Place& place = at(node);
    if (place.is_constant && place.block != block) return true;
    if (place.outside) return false;
    if (!tosa::is_tosa(node) || (place.block == block && place.for_partition == round)) return true;
    return node.is(tosa::kRescale) && size_of(node.dtype()) > size_of(node.operand(0).dtype());
  }

  // The nodes that the partition computes, in order. Fills in its inputs.
  ir::Values gather(BlockId block, std::size_t round, Partition& partition) {
    ir::Values members;
    std::unordered_set<std::size_t> seen;
    for (ir::Values pending = partition.outputs; !pending.empty();) {
      const Value node = pending.back();
      pending.pop_back();
      if (!seen.insert(node.id()).second) continue;
      if (belongs_to(block, round, node)) {
        members.push_back(node);
        pending.insert(pending.end(), node.operands().begin(), node.operands().end());
      } else {
        partition.inputs.push_back(node);
        demand(node);
      }
    }
    std::ranges::sort(members, {}, &Value::id);
    return members;
  }

  Partition build_partition(BlockId block, std::size_t round) {
    Partition partition{.outputs = blocks_[block].rounds[round].outputs,
                        .runs = blocks_[block].runs};
    const ir::Values members = gather(block, round, partition);
    ports_.sort(partition.inputs);
    ports_.sort(partition.outputs);

    ir::Graph& inner = partition.graph;
    std::unordered_map<std::size_t, Value> copies;
    for (const Value input : partition.inputs) {
      copies[input.id()] = inner.add_input(ports_.name_of(input), input.type());
    }
    for (const Value node : members) {
      ir::Values operands = node.copy_operands();
      for (Value& operand : operands) operand = copies.at(operand.id());
      const ir::OriginScope scope(inner, node);
      copies[node.id()] = boundary::is_conversion(node) ? spell_out_conversion(node, operands[0])
                                                        : inner.add_like(node, std::move(operands));
    }
    for (const Value output : partition.outputs) {
      inner.add_output(ports_.name_of(output), copies.at(output.id()));
    }
    return partition;
  }

  const ir::Graph& graph_;
  const tosa::Spec& spec_;
  PortIndex ports_;
  std::vector<Place> places_;  // By node id.
  std::vector<Block> blocks_;
  BlockId current_ = 0;
  std::unordered_map<std::size_t, std::vector<Mark>> marks_;  // By the id of a kBranch or kRepeat.
  std::vector<Stage> stages_;
};

}  // namespace

std::vector<Stage> partition(const ir::Graph& graph, const tosa::Spec& spec) {
  return Partitioner(graph, spec).run();
}

}  // namespace paddock::delegates
