// Global code motion over a tree of blocks. Going backwards, a node's block is the innermost one
// that holds all its uses, lifted out of the loops that it does not depend on. A branch or a loop
// is placed as one node, and its own blocks then hang below that place.
#include "core/ir/control/blocks.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/ir/control/ops.h"
#include "core/support/error.h"

namespace paddock::control {
namespace {

using Kind = Statement::Kind;
using BlockId = std::size_t;
using Runs = std::optional<std::uint64_t>;

constexpr BlockId kOutermost = 0;

Runs times(Runs runs, std::optional<std::int64_t> factor) {
  std::uint64_t product = 0;
  if (!runs || !factor || __builtin_mul_overflow(*runs, *factor, &product)) return std::nullopt;
  return product;
}

class Placement {
 public:
  Placement(const Values& nodes, ir::Operands roots) : loops_(nodes) {
    for (const Value root : roots) {
      ensure(loops_.of(root).empty(), "{} is used outside its loop", root.op().name);
      use(root, kOutermost);
    }
    for (const Value node : std::views::reverse(nodes)) place(node);
  }

  void list(BlockId block, Runs runs, std::vector<Statement>& statements) const {
    for (const Value node : std::views::reverse(blocks_[block].members)) {
      if (node.is(kBranch)) {
        const BlockId if_true = first_blocks_.at(node.id());
        statements.push_back({Kind::If, node, runs});
        list(if_true, {}, statements);
        statements.push_back({Kind::Else, node});
        list(if_true + 1, {}, statements);
        statements.push_back({Kind::EndIf, node});
      } else if (node.is(kRepeat)) {
        const Runs iterations = times(runs, Loop(node).iterations());
        statements.push_back({Kind::Loop, node, runs});
        list(first_blocks_.at(node.operand(0).id()), iterations, statements);
        statements.push_back({Kind::Repeat, node, iterations});
      } else {
        statements.push_back({Kind::Compute, node, runs});
      }
    }
  }

 private:
  struct Block {
    BlockId parent = kOutermost;
    Value loop;      // The kLoop whose body it is, or null.
    Values members;  // The last comes first.
  };

  // A block is made after its parent, so it has the larger id.
  void use(Value value, BlockId block) {
    BlockId& common = needed_in_.try_emplace(value.id(), block).first->second;
    while (common != block) {
      BlockId& inner = common > block ? common : block;
      inner = blocks_[inner].parent;
    }
  }

  BlockId open_block(BlockId parent, ir::Operands results, Value loop = {}) {
    blocks_.push_back({parent, loop});
    for (const Value value : results) use(value, blocks_.size() - 1);
    return blocks_.size() - 1;
  }

  BlockId home_of(Value node) const {
    if (node.operands().empty()) return kOutermost;
    if (node.is(kLoop)) return blocks_[first_blocks_.at(node.id())].parent;
    BlockId block = needed_in_.at(node.id());
    while (blocks_[block].loop && std::ranges::count(loops_.of(node), blocks_[block].loop) == 0)
      block = blocks_[block].parent;
    return block;
  }

  void place(Value node) {
    const BlockId home = home_of(node);
    if (!node.is(kLoop)) blocks_[home].members.push_back(node);
    if (node.is(kBranch)) {
      const Branch branch(node);
      use(branch.condition, home);
      first_blocks_[node.id()] = open_block(home, branch.if_true);
      open_block(home, branch.if_false);
    } else if (node.is(kRepeat)) {
      const Value start = node.operand(0);
      const BlockId body = open_block(home, node.operands(), start);
      ensure(first_blocks_.emplace(start.id(), body).second, "a loop has two ends");
    } else {
      for (const Value operand : node.operands()) use(operand, home);
    }
  }

  OpenLoops loops_;
  std::vector<Block> blocks_ = {{}};
  // Both by node id.
  std::unordered_map<std::size_t, BlockId> needed_in_;
  std::unordered_map<std::size_t, BlockId> first_blocks_;  // Of a kBranch or a kLoop.
};

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 6> kNames{"", "IF", "ELSE", "END_IF", "LOOP", "REPEAT"};
  return kNames.at(std::to_underlying(kind));
}

OpenLoops::OpenLoops(const Values& nodes) {
  for (const Value node : nodes) {
    if (loops_.empty() && !node.is(kLoop)) continue;
    Values open;
    for (const Value operand : node.operands()) std::ranges::copy(of(operand), back_inserter(open));
    if (node.is(kLoop)) open.push_back(node);
    if (node.is(kRepeat)) std::erase(open, node.operand(0));
    std::ranges::sort(open, {}, &Value::id);
    open.erase(std::ranges::unique(open).begin(), open.end());
    if (!open.empty()) loops_.emplace(node.id(), std::move(open));
  }
}

ir::Operands OpenLoops::of(Value node) const {
  const auto found = loops_.find(node.id());
  return found == loops_.end() ? ir::Operands{} : found->second;
}

std::vector<Statement> linearize(const Values& nodes, ir::Operands roots) {
  std::vector<Statement> statements;
  if (std::ranges::any_of(nodes, is_control)) {
    Placement(nodes, roots).list(kOutermost, 1, statements);
  } else {
    for (const Value node : nodes) statements.push_back({.node = node});
  }
  return statements;
}

void track_blocks(std::vector<Statement>& open, const Statement& statement) {
  const Kind kind = statement.kind;
  if (kind == Kind::Else || kind == Kind::EndIf || kind == Kind::Repeat) open.pop_back();
  if (kind == Kind::If || kind == Kind::Else || kind == Kind::Loop) open.push_back(statement);
}

std::vector<double> likely_runs(const ir::Graph& graph) {
  std::vector<double> runs(graph.size(), 1);
  std::vector<double> loops = {1};
  for (const Statement& statement : linearize(graph.nodes(), graph.results())) {
    if (statement.kind == Kind::Loop) {
      const std::int64_t iterations = Loop(statement.node).iterations().value_or(1);
      loops.push_back(loops.back() * static_cast<double>(iterations));
    }
    if (statement.kind == Kind::Repeat) loops.pop_back();
    runs[statement.node.id()] = loops.back();
  }
  return runs;
}

}  // namespace paddock::control
