// Attention, a few heads at a time.
//
// The scores are far larger than the queries, keys and values, but each row of them serves one row
// of the result alone. So all from the scores to the result is compiled as an inner program for one
// part of the leading axis, which a loop runs on each part. No operator changes, nor any result.
#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "core/backends/cortex_m/payload_writer.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "core/ir/tosa/ops.h"
#include "core/memory/schedule/planner.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using ir::Value;
using runtime::Attention;

// Each part calls a dozen kernels and packs its keys and values, which less than this would not
// repay. A part with more scores may be cut again, along its own leading axis.
constexpr std::int64_t kFewScores = 16'384;
constexpr std::int64_t kLeastRows = 64;

bool reduces(Value node) { return is_any(node, {&tosa::kReduceMax, &tosa::kReduceSum}); }

// The MATMUL whose elements reach `node` in at most `steps` operators that keep their order.
Value product_before(Value node, int steps) {
  for (; steps > 0 && !node.is(tosa::kMatmul); --steps) {
    if (!node.is(tosa::kReshape) && !tosa::is_elementwise(node)) return {};
    node = std::ranges::max(node.operands(), {}, [](Value operand) {
      return std::pair(operand.operands().empty() ? 0 : operand.type().elements(), operand.id());
    });
  }
  return node.is(tosa::kMatmul) ? node : Value{};
}

// Slices of this axis are contiguous. It is the rank if there is only one element.
std::int64_t leading_axis(Value node) {
  return std::ranges::find_if(node.shape(), [](std::int64_t size) { return size > 1; }) -
         node.shape().begin();
}

// Whether a part of a node reads only the same part of this operand. Otherwise it reads all of it.
bool is_parted(Value node, std::size_t operand) {
  const std::int64_t axis = leading_axis(node);
  if (node.is(tosa::kMatmul)) return axis <= (operand == 0 ? 1 : 0);
  if (reduces(node)) return axis < node.attributes().integer("axis");
  return node.is(tosa::kReshape) || node.operand(operand).dim(axis) > 1;
}

// The nodes from the scores to the result, by id.
class Block {
 public:
  Block(Value scores, Value result) : scores_(scores), result_(result) { add(result); }

  // Into how many parts it is best cut; 1 if it cannot be, or if others need what is inside it.
  std::int64_t parts(const Fusion& fusion) const {
    if (!nodes_.contains(scores_.id())) return 1;
    std::map<std::size_t, int> uses;
    std::int64_t parts = 0;
    for (const auto& [id, node] : nodes_) {
      if (!can_be_parted(node) || fusion.must_be_exact(node)) return 1;
      parts = std::gcd(parts, node.dim(leading_axis(node)));
      for (const Value operand : node.operands()) ++uses[operand.id()];
    }
    for (const auto& [id, node] : nodes_) {
      if (node != result_ && uses[id] != fusion.uses(node)) return 1;
    }
    const std::int64_t most = std::min(parts, scores_.dim(0) * scores_.dim(1) / kLeastRows);
    std::int64_t best = 1;
    for (std::int64_t count = 2; count <= most; ++count) {
      if (parts % count == 0 && scores_.type().elements() / best > kFewScores) best = count;
    }
    return best;
  }

  // The graph of one part. `sources` gets the value of each of its inputs, and whether it is
  // parted.
  ir::Graph part(std::int64_t parts, std::vector<std::pair<Value, bool>>& sources) const {
    ir::Graph graph;
    std::map<std::pair<std::size_t, bool>, Value> images;
    const auto shape_of = [&](Value node, bool parted) {
      ir::Shape shape = node.shape();
      if (parted) shape[leading_axis(node)] /= parts;
      return shape;
    };
    const auto image_of = [&](Value node, bool parted) {
      Value& image = images[{node.id(), parted}];
      if (image) return image;
      if (node.constant() != nullptr && node.type().elements() == 1)
        return image = graph.add_like(node, {});
      sources.emplace_back(node, parted);
      return image = graph.add_input("source", {node.dtype(), shape_of(node, parted)});
    };
    for (const auto& [id, node] : nodes_) {
      const ir::OriginScope scope(graph, node);
      ir::Values operands;
      for (std::size_t index = 0; index < node.operands().size(); ++index)
        operands.push_back(image_of(node.operand(index), is_parted(node, index)));
      images[{id, true}] = node.is(tosa::kReshape)
                               ? tosa::reshape(operands[0], shape_of(node, true))
                               : graph.add_like(node, operands);
    }
    graph.add_output("result", images.at({result_.id(), true}));
    return graph;
  }

  std::int64_t macs() const {
    std::int64_t total = 0;
    for (const auto& [id, node] : nodes_) total += tosa::count_macs(node);
    return total;
  }

 private:
  // Takes in what lies between the scores and the node. Past a limit, nodes are left outside, and
  // `parts` then finds any that needs something inside.
  bool add(Value node) {
    constexpr std::size_t kMostVisits = 256;
    if (node.id() < scores_.id() || visited_.size() == kMostVisits) return false;
    if (const auto [known, is_new] = visited_.emplace(node.id(), false); !is_new)
      return known->second;
    bool is_inside = node == scores_;
    for (const Value operand : node.operands()) is_inside |= add(operand);
    if (is_inside) nodes_.emplace(node.id(), node);
    return visited_[node.id()] = is_inside;
  }

  bool can_be_parted(Value node) const {
    const bool is_known = is_any(node, {&tosa::kMatmul, &tosa::kReshape}) || reduces(node) ||
                          tosa::is_elementwise(node);
    if (!is_known || leading_axis(node) == node.rank()) return false;
    if (node.is(tosa::kMatmul) && !is_parted(node, 0)) return false;
    for (std::size_t index = 0; index < node.operands().size(); ++index) {
      if (nodes_.contains(node.operand(index).id()) && !is_parted(node, index)) return false;
    }
    return true;
  }

  Value scores_;
  Value result_;
  std::map<std::size_t, Value> nodes_;
  std::map<std::size_t, bool> visited_;
};

// Adds the payload of a part as the task's last operand, and the room for its tensors as scratch.
void add_inner_program(Task& task, const ir::Graph& graph) {
  const UnplannedProgram program =
      make_unplanned_program(graph, select_tasks(graph, Fusion(graph, true)));
  const std::vector<Region> regions = {{.name = "slow"}};
  const memory::Plan plan =
      memory::plan_memory(program.workload, regions, {.plan_inputs = false, .plan_outputs = false});
  task.operands.push_back({.data = write_payload(program, plan, regions)});
  task.scratch_bytes = plan.map.regions.front().used_bytes;
}

}  // namespace

std::optional<Task> match_attention(Value node, const Fusion& fusion) {
  // A softmax may divide after the second product: a rescale, a product, a shift and a rescale.
  constexpr int kStepsOfDivision = 6;
  constexpr int kStepsOfSoftmax = 24;
  const bool is_float = node.dtype() == ir::Dtype::Float32;
  if (!fusion.across_operators() || node.is(tosa::kReshape) ||
      (!is_float && size_of(node.dtype()) > 2))
    return {};
  const Value weighted = product_before(node, is_float ? 0 : kStepsOfDivision);
  const Value scores = weighted ? product_before(weighted.operand(0), kStepsOfSoftmax) : Value{};
  if (!scores || scores.type().elements() < 2 * node.type().elements()) return {};

  const Block block(scores, node);
  const std::int64_t parts = block.parts(fusion);
  if (parts <= 1) return {};
  std::vector<std::pair<Value, bool>> sources;
  const ir::Graph graph = block.part(parts, sources);
  if (std::ssize(sources) > Attention::kMaxSources) return {};

  constexpr std::int64_t kAccessesOfAScore = 8;
  Task task{.kernel = runtime::Kernel::Attention,
            .principal = scores,
            .scratch_traffic_bytes =
                static_cast<std::uint64_t>(kAccessesOfAScore * scores.type().elements()),
            .other_macs = block.macs() - tosa::count_macs(scores)};
  Attention attention{.parts = int32(parts)};
  for (const auto& [source, parted] : sources) {
    if (parted)
      attention.pitches.at(task.operands.size()) = int32(source.type().size_bytes() / parts);
    task.operands.push_back({.value = source});
  }
  task.parameters = struct_bytes(attention);
  add_inner_program(task, graph);
  return task;
}

}  // namespace paddock::cortex_m
