// Tables: any elementwise operators on one int8 tensor, and the TABLE of int16.
#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/eval/evaluator.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using ir::Dtype;
using runtime::Kernel;

constexpr std::size_t kMostNodes = 64;
constexpr std::int64_t kEntries = 256;

// What the function's other operands may be.
enum class Constants : std::uint8_t { Numbers, ByChannel };

bool is_parameter(ir::Value operand, Constants allowed) {
  if (operand.constant() == nullptr) return false;
  const std::int64_t count = operand.type().elements();
  return count == 1 || (allowed == Constants::ByChannel && count == operand.dim(-1));
}

// Elementwise operators that, taken together, read one int8 tensor and are read through one result.
struct Function {
  ir::Value argument;
  ir::Values nodes;  // Last first.

  ir::Value result() const { return nodes.front(); }
};

// Whether it is the same function at each pixel, and defined for all values.
bool can_be_tabulated(ir::Value node, Constants allowed) {
  const auto fits = [&](ir::Value operand) {
    return is_parameter(operand, allowed) || operand.shape() == node.shape();
  };
  return !node.operands().empty() && node.rank() > 0 && tosa::is_elementwise(node) &&
         !node.is(tosa::kIntdiv) && std::ranges::all_of(node.operands(), fits);
}

// The largest that ends in `node`. It has no nodes if there is none.
Function function_of_int8(ir::Value node, const Fusion& fusion, Constants allowed) {
  Function function;
  ir::Values taken;
  ir::Values reads;  // What those read from outside, once for each use.
  while (taken.size() < kMostNodes && can_be_tabulated(node, allowed)) {
    taken.push_back(node);
    std::erase(reads, node);
    for (const ir::Value operand : node.operands()) {
      if (!is_parameter(operand, allowed)) reads.push_back(operand);
    }
    if (reads.empty()) break;
    node = std::ranges::max(reads, {}, &ir::Value::id);
    const auto uses = std::ranges::count(reads, node);
    if (uses == std::ssize(reads) && node.dtype() == Dtype::Int8) function = {node, taken};
    if (uses != fusion.uses(node)) break;
  }
  return function;
}

// Its value at each int8 from the lowest up, as the reference kernels compute it. There is a row
// for each channel, or one if the constants are all numbers.
ir::Tensor tabulate(const Function& function) {
  ir::Ints every_int8(kEntries);
  std::iota(every_int8.begin(), every_int8.end(), INT8_MIN);
  ir::Graph graph;
  std::map<std::size_t, ir::Value> images{
      {function.argument.id(),
       graph.constant(ir::Tensor::from_ints(Dtype::Int8, {1, kEntries}, every_int8))}};
  for (const ir::Value node : std::views::reverse(function.nodes)) {
    ir::Values operands;
    for (const ir::Value operand : node.operands()) {
      operands.push_back(
          images.contains(operand.id())
              ? images[operand.id()]
              : graph.constant(operand.constant()->reshaped({operand.type().elements(), 1})));
    }
    images[node.id()] = graph.add_like(node, operands);
  }
  return eval::evaluate_constants({&images[function.result().id()], 1}).front();
}

Task task_of(const Function& function, Kernel kernel) {
  const auto is_table = [](ir::Value node) { return node.is(tosa::kTable); };
  const auto computes = [](ir::Value node) {
    return !node.is(tosa::kRescale) && !node.is(tosa::kClamp);
  };
  auto principal = std::ranges::find_if(function.nodes, is_table);
  if (principal == function.nodes.end()) principal = std::ranges::find_if(function.nodes, computes);
  return {.kernel = kernel,
          .principal = principal != function.nodes.end() ? *principal : function.result(),
          .operands = {
              {.value = function.argument, .in_place = function.result().dtype() == Dtype::Int8}}};
}

// Channels with the same table share it. Declines if the tables would still outweigh the tensor.
std::optional<Task> lookup_by_channel(const Function& function) {
  const ir::Tensor rows = tabulate(function);
  std::map<Bytes, std::int32_t> starts;
  Bytes tables;
  std::vector<std::int32_t> zeros;
  const std::int64_t row = kEntries * size_of(rows.dtype());
  for (ByteView rest = rows.bytes(); !rest.empty(); rest = rest.subspan(row)) {
    const auto [entry, is_new] = starts.emplace(Bytes(rest.begin(), rest.begin() + row),
                                                int32(std::ssize(starts) * kEntries));
    if (is_new) tables.insert(tables.end(), entry->first.begin(), entry->first.end());
    zeros.push_back(entry->second - INT8_MIN);
  }
  if (std::ssize(tables) > 2 * function.result().type().elements()) return std::nullopt;
  // A lone table serves as that of a vector's worth of channels.
  if (zeros.size() == 1) zeros.resize(std::gcd(function.result().type().elements(), 4), zeros[0]);
  Task task = task_of(function, Kernel::LookupByChannel);
  task.operands.push_back({.data = std::move(tables)});
  task.operands.push_back({.data = array_bytes(zeros)});
  return task;
}

}  // namespace

std::optional<Task> match_lookup(ir::Value node, const Fusion& fusion) {
  if (node.dtype() != Dtype::Int8 && node.dtype() != Dtype::Int16) return std::nullopt;
  const Function plain = function_of_int8(node, fusion, Constants::Numbers);
  // A lone sum or product with a constant has a kernel that needs no tables.
  const Function larger = function_of_int8(node, fusion, Constants::ByChannel);
  if (larger.nodes.size() > plain.nodes.size() && !match_combined(node, fusion)) {
    if (std::optional<Task> task = lookup_by_channel(larger)) return task;
  }
  if (node.dtype() != Dtype::Int8)
    return plain.nodes.size() > 1 ? lookup_by_channel(plain) : std::nullopt;
  // The kernel before a lone CLAMP applies it for nothing.
  if (plain.nodes.empty() || (plain.nodes.size() == 1 && match_narrowed(node, fusion)))
    return std::nullopt;

  const ir::Tensor entries = tabulate(plain);
  Bytes table(entries.bytes().begin(), entries.bytes().end());
  std::ranges::rotate(table, table.begin() - INT8_MIN);  // Bytes index it as unsigned numbers.
  Task task = task_of(plain, Kernel::Lookup);
  task.operands.push_back({.data = std::move(table)});
  return task;
}

std::optional<Task> match_interpolation(ir::Value node, const Fusion& fusion) {
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed || !narrowed->source.is(tosa::kTable) || !fusion.is_private(narrowed->source))
    return std::nullopt;
  const auto& [rescaled, table, rescale, narrowing] = *narrowed;
  const bool is_int8 = node.dtype() == Dtype::Int8;
  const bool only_rounds = rescale.multiplier == ir::Ints{1 << 30} &&
                           rescale.shift[0] == (is_int8 ? 44 : 37) && !rescale.double_round &&
                           narrowing.zero_point == 0 && (is_int8 || rescaled == node);
  const ir::Tensor& knots = table.attributes().tensor("table");
  const std::span values = knots.as<std::int16_t>();
  const auto is_steep = [](int first, int next) {
    return !std::in_range<std::int16_t>(next - first);
  };
  if (!only_rounds || std::ranges::adjacent_find(values, is_steep) != values.end())
    return std::nullopt;
  return Task{.kernel = Kernel::Interpolate,
              .principal = table,
              .parameters = struct_bytes(runtime::Interpolate{narrowing.min, narrowing.max}),
              .operands = {{.value = table.operand(0), .in_place = true},
                           {.data = {knots.bytes().begin(), knots.bytes().end()}}}};
}

}  // namespace paddock::cortex_m
