// TensorFlow Lite's softmax of int8, which takes some eighty TOSA operators.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/eval/evaluator.h"
#include "core/ir/tosa/inference.h"
#include "core/ir/tosa/ops.h"
#include "core/runtime/fused.h"

namespace paddock::cortex_m {
namespace {

using ir::Dtype;
using ir::Value;
using runtime::Softmax;

constexpr std::int64_t kDistances = 256;

// Copies what leads from one node to another into a graph of its own.
class Expression {
 public:
  Expression(Value argument, Value image) : first_(argument.id()), images_{{first_, image}} {}

  // Null if the node depends on anything but the argument and numbers.
  Value copy(Value node) {
    constexpr std::size_t kMostNodes = 256;
    if (const auto known = images_.find(node.id()); known != images_.end()) return known->second;
    ir::Graph& graph = images_.at(first_).graph();
    if (node.constant() != nullptr)
      return node.type().elements() == 1 ? graph.add_like(node, {}) : Value{};
    if (node.id() < first_ || node.is(ir::kInput) || ++visits_ > kMostNodes) return {};
    ir::Values operands;
    for (const Value operand : node.operands()) {
      if (!operands.emplace_back(copy(operand))) return {};
    }
    return images_[node.id()] = graph.add_like(node, operands);
  }

 private:
  std::size_t first_;
  std::map<std::size_t, Value> images_;
  std::size_t visits_ = 0;
};

Value saturating_shift(Value x, std::int64_t bits) {
  const auto number = [&](double value) { return tosa::scalar_like(x, value); };
  const Value highest = number(INT32_MAX >> bits);
  Value low_bits = tosa::minimum(tosa::sub(tosa::maximum(x, highest), highest), number(1));
  if (bits > 1) low_bits = tosa::mul(low_bits, number((1 << bits) - 1));
  const Value within = tosa::minimum(tosa::maximum(x, number(INT32_MIN >> bits)), highest);
  return tosa::add(tosa::logical_left_shift(within, number(static_cast<double>(bits))), low_bits);
}

// What the kernel makes of the exponentials.
Value shares_of(Value exponentials) {
  const auto number = [&](double value) { return tosa::scalar_like(exponentials, value); };
  const Value total =
      tosa::reduce_sum(tosa::arithmetic_right_shift(exponentials, number(Softmax::kSumBits), true),
                       exponentials.rank() - 1);
  const Value zeros = tosa::clz(total);
  const Value x = tosa::logical_left_shift(total, tosa::sub(zeros, number(1)));
  Value guess =
      tosa::add(tosa::mul(x, number(Softmax::kGuessSlope), 31), number(Softmax::kGuessAtZero));
  for (std::int32_t step = 0; step < Softmax::kNewtonSteps; ++step) {
    const Value error = tosa::sub(number(1 << 29), tosa::mul(x, guess, 31));
    guess = tosa::add(guess, saturating_shift(tosa::mul(guess, error, 31), 2));
  }
  const Value bits = tosa::sub(number(23), tosa::sub(zeros, number(Softmax::kSumBits)));
  return tosa::rescale(
      tosa::arithmetic_right_shift(tosa::mul(exponentials, saturating_shift(guess, 1), 31), bits,
                                   true),
      {.dtype = Dtype::Int8, .multiplier = {1 << 30}, .shift = {30}, .output_zp = INT8_MIN});
}

// If the node is max(x) - x along the lines of an int8 tensor, x.
Value below_maximum_of(Value node) {
  if (!node.is(tosa::kSub)) return {};
  const std::optional<Widened> largest = widened_by(node.operand(0));
  const std::optional<Widened> each = widened_by(node.operand(1));
  if (!largest || !each || !largest->only_adds_offset() || !each->only_adds_offset() ||
      largest->widening.offset != each->widening.offset || each->source.dtype() != Dtype::Int8)
    return {};
  const Value maximum = largest->source;
  const bool is_its_own = maximum.is(tosa::kReduceMax) && maximum.operand(0) == each->source &&
                          maximum.attributes().integer("axis") == node.rank() - 1;
  return is_its_own ? each->source : Value{};
}

// The exponential at each distance, if it depends on nothing else and suits the kernel.
std::optional<ir::Tensor> tabulate(Value exponentials, Value distances) {
  for (const Value node : ir::ancestors({&exponentials, 1})) {
    const bool is_pointwise = tosa::is_elementwise(node) && !node.is(tosa::kIntdiv);
    if (node.id() > distances.id() && node.constant() == nullptr && !is_pointwise)
      return std::nullopt;
  }
  ir::Ints all(kDistances);
  std::iota(all.begin(), all.end(), 0);
  ir::Shape shape(distances.rank(), 1);
  shape.back() = kDistances;
  ir::Graph graph;
  const Value result =
      Expression(distances, graph.constant(ir::Tensor::from_ints(Dtype::Int32, shape, all)))
          .copy(exponentials);
  if (!result) return std::nullopt;
  ir::Tensor table = eval::evaluate_constants({&result, 1}).front();
  if (table.int_at(0) < 1 << 30 || std::ranges::min(table.ints()) < 0) return std::nullopt;
  return table;
}

}  // namespace

std::optional<Task> match_softmax(Value node, const Fusion&) {
  if (!node.is(tosa::kRescale) || !node.operand(0).is(tosa::kArithmeticRightShift)) return {};
  const Value product = node.operand(0).operand(0);
  if (!product.is(tosa::kMul) || tosa::mul_shift(product) != 31 || node.rank() == 0 ||
      node.dim(-1) > Softmax::kLongest)
    return {};
  const Value exponentials = product.operand(0);
  ir::Graph graph;
  const Value image = graph.add_input("exponentials", exponentials.type());
  // Equal nodes of a graph are one node.
  if (Expression(exponentials, image).copy(node) != shares_of(image)) return {};

  Value distances = exponentials;
  while (!below_maximum_of(distances)) {
    if (distances.operands().empty() || !tosa::is_elementwise(distances)) return {};
    distances = distances.operand(0);
  }
  const std::optional<ir::Tensor> table = tabulate(exponentials, distances);
  if (!table) return {};
  return Task{.kernel = runtime::Kernel::Softmax,
              .principal = product,
              .parameters = struct_bytes(Softmax{.length = int32(node.dim(-1))}),
              .operands = {{.value = below_maximum_of(distances), .in_place = true},
                           {.data = {table->bytes().begin(), table->bytes().end()}}}};
}

}  // namespace paddock::cortex_m
