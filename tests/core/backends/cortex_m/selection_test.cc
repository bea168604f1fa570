// Ranking, suppression and scattering: the kernels on QEMU, and what the host and TOSA make of
// them.
#include "core/transforms/decompose/selection.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include <gtest/gtest.h>

#include "core/eval/evaluator.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/lower/lower.h"
#include "tests/core/backends/cortex_m/kernel_cases.h"

namespace paddock::test {
namespace {

using ir::Dtype;
using ir::Tensor;
using ir::Value;
using runtime::Kernel;

Value indices_below(Cases& cases, const ir::Shape& shape, std::int64_t size) {
  ir::Ints indices(ir::element_count(shape));
  for (std::int64_t& index : indices) index = cases.between(0, size - 1);
  return cases.graph().constant(Tensor::from_ints(Dtype::Int32, shape, indices));
}

TEST(SelectionKernels, TopK) {
  check_cases(40, {Kernel::TopK}, [](Cases& cases) {
    const Dtype dtype = cases.one_in(5) ? Dtype::Int32 : draw_dtype(cases);
    const Value x = cases.input({cases.between(1, 3), cases.between(2, 200)}, dtype);
    return aten::rank_along(x, 1, {cases.between(1, x.dim(1)), cases.one_in(2)});
  });
}

TEST(SelectionKernels, NmsOfFloatAndQuantizedBoxes) {
  check_cases(40, {Kernel::Nms}, [](Cases& cases) {
    const Value scores = cases.input(
        {cases.between(1, 2), cases.between(1, 3), cases.between(1, 90)}, draw_dtype(cases));
    Value boxes = cases.input({scores.dim(0), scores.dim(2), 4}, draw_dtype(cases));
    if (!is_float(boxes.dtype()))
      boxes = boundary::dequantize(boxes, 0.3, cases.zero_point(boxes.dtype()));
    const Value eligible = cases.graph().constant(
        indices_below(cases, scores.shape(), 2).constant()->converted(Dtype::Bool));
    return aten::suppress(boxes, scores, cases.one_in(2) ? eligible : Value{},
                          {cases.between(1, scores.dim(2)), 0.1F});
  });
}

TEST(SelectionKernels, ScatterReduce) {
  check_cases(40, {Kernel::ScatterReduce}, [](Cases& cases) {
    const Value x = cases.input({cases.between(1, 3), cases.between(1, 9), cases.between(1, 5)},
                                cases.one_in(2) ? Dtype::Int32 : Dtype::Float32);
    const Value values = cases.input({x.dim(0), cases.between(1, 12), x.dim(2)}, x.dtype());
    const ir::Shape shape = cases.one_in(2) ? values.shape() : ir::Shape{values.dim(1)};
    return aten::scatter_reduce(x, 1, indices_below(cases, shape, x.dim(1)), values,
                                static_cast<custom::Reduction>(cases.between(0, 3)));
  });
}

// The one output, which must be the same in plain TOSA.
ir::Ints positions_from(const ir::Graph& graph, const std::vector<Tensor>& inputs) {
  const ir::Graph unrolled = lower::to_tosa(graph, {}, {.prefers_tosa = true});
  EXPECT_TRUE(std::ranges::none_of(unrolled.nodes(), custom::is_selection));
  const ir::Ints positions = eval::Evaluator(graph).run(inputs).at(0).ints();
  EXPECT_EQ(eval::Evaluator(unrolled).run(inputs).at(0).ints(), positions);
  return positions;
}

TEST(Ranking, IsStableAndPutsNansAboveAll) {
  const std::vector<double> values{NAN, 0, -INFINITY, 1, -0.0, INFINITY, -NAN, 1, -INFINITY, 0};
  const auto order = [&](bool descending) {
    ir::Graph graph;
    const Value x = graph.add_input("x", {Dtype::Float32, {10}});
    graph.add_output("order", aten::rank_along(x, 0, {10, descending, true}));
    return positions_from(graph, {Tensor::from_reals(Dtype::Float32, {10}, values)});
  };
  EXPECT_EQ(order(true), (ir::Ints{0, 6, 5, 3, 7, 1, 4, 9, 2, 8}));
  EXPECT_EQ(order(false), (ir::Ints{2, 8, 1, 4, 9, 3, 7, 5, 0, 6}));
}

TEST(Suppression, KeepsAnOverlapThatRoundsToTheThreshold) {
  for (int whole = 2; whole < 30; ++whole) {
    for (int part = 1; part < whole; ++part) {
      const auto kept = [&](float most_overlap) {
        ir::Graph graph;
        const Value boxes = graph.add_input("boxes", {Dtype::Float32, {1, 2, 4}});
        const Value scores = aten::full(graph, Dtype::Float32, {1, 1, 2}, 1);
        graph.add_output("kept", aten::suppress(boxes, scores, {}, {2, most_overlap, true}));
        const ir::Ints corners{0, 0, whole, 1, 0, 0, part, 1};
        return positions_from(graph, {Tensor::from_ints(Dtype::Float32, boxes.shape(), corners)});
      };
      const float overlap = static_cast<float>(part) / static_cast<float>(whole);
      ASSERT_EQ(kept(overlap), (ir::Ints{0, 1}));
      ASSERT_EQ(kept(std::nextafter(overlap, 0.0F)), (ir::Ints{0, -1}));
    }
  }
}

TEST(Suppression, StopsAtTheBoxesThatTheModelTakes) {
  ir::Graph graph;
  const Value boxes = graph.add_input("boxes", {Dtype::Float32, {1, 900, 4}});
  const Value scores = graph.add_input("scores", {Dtype::Float32, {1, 1, 900}});
  const Value kept = aten::view(aten::suppress(boxes, scores, {}, {900, 0.5F}), {-1});
  graph.add_output("boxes",
                   aten::narrow(aten::index_select(boxes, 1, aten::maximum(kept, 0)), 1, 0, 7));
  ir::Ints counts;
  const ir::Graph folded = fold::fold(graph);
  for (const Value node : folded.nodes()) {
    if (node.is(custom::kNms)) counts.push_back(node.dim(2));
  }
  EXPECT_EQ(counts, ir::Ints{7});
}

}  // namespace
}  // namespace paddock::test
