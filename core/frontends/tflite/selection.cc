// Ranking, non-maximum suppression and scattering.
#include "core/transforms/decompose/selection.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/lower/constants.h"

namespace paddock::tflite {
namespace {

Values top_k(const Node& n) {
  n.takes({kFloat, kInt8, kInt16, kInt32});
  const Value indices = rank_along(n.value(), -1, {n.integer(1)});
  return {gather(n.value(), -1, indices), cast(indices, n.output(1).dtype())};
}

float known_float(const Node& n, std::size_t index) {
  n.takes({kFloat}, index);
  if (!n.knows(index))
    throw unsupported("its input {} depends on the data, but must be known when compiling", index);
  return static_cast<float>(lower::evaluate(view(n.value(index), {})).real_at(0));
}

// Unused places hold zeros, as in TensorFlow Lite, and the last output counts the others.
template <bool kGivesScores>
Values non_max_suppression(const Node& n) {
  for (const std::size_t index : {0, 1, 4}) n.takes({kFloat}, index);
  if (kGivesScores && known_float(n, 5) != 0)
    throw unsupported("soft suppression is not supported").remedy("Set soft_nms_sigma to 0.");
  const std::int64_t most = n.integer(2);
  const float threshold = known_float(n, 3);
  if (most < 1 || !(threshold >= 0)) throw bad_input("its count or its threshold is out of range");
  // An overlap that reaches the threshold suppresses, so at 0 the first box suppresses all.
  const Suppression suppression{threshold > 0 ? most : 1, std::nextafter(threshold, 0.0F)};
  const Value scores = view(n.value(1), {1, 1, -1});
  const Value kept = suppress(ordered_corners(view(n.value(0), {1, -1, 4})), scores,
                              gt(scores, view(n.value(4), {})), suppression);
  const Value places = pad(view(kept, {-1}), 0, 0, most - suppression.count, -1);
  const Value indices = maximum(places, 0);
  const Value count = view(sum(cast(ge(places, 0), kInt32), {0}), {});
  if (!kGivesScores) return {indices, count};
  return {indices, where(ge(places, 0), index_select(view(scores, {-1}), 0, indices), 0), count};
}

// Updates to one place add up.
Value scatter_nd(const Node& n) {
  const Shape shape = n.ints(2);
  const std::int64_t axes = n.value(0).dim(-1);
  if (axes < 1 || axes > std::ssize(shape)) throw bad_input("its indices do not suit its shape");
  const Shape indexed(shape.begin(), shape.begin() + axes);
  const Value strides = index_vector(n.graph(), ir::contiguous_strides(indexed));
  const Value rows = view(sum(n.indices(0, std::ranges::min(indexed)) * strides, {-1}), {-1});
  const Dtype stored = n.value(1).dtype();
  const double offset = n.input(1).declared == Dtype::Uint8 ? kUint8Offset : 0;
  const Value updates =
      view(cast(n.value(1), is_float(stored) ? kFloat : kInt32), {rows.dim(0), -1}) + offset;
  const Shape table{ir::element_count(indexed), updates.dim(1)};
  const Value sums = scatter_reduce(full(n.graph(), updates.dtype(), table, 0 - offset), 0, rows,
                                    updates, custom::Reduction::Sum);
  return view(cast(sums, stored), shape);
}

constexpr std::array kSelectionOperators{
    Operator::of<top_k>("TOPK_V2"),
    Operator::of<non_max_suppression<false>>("NON_MAX_SUPPRESSION_V4"),
    Operator::of<non_max_suppression<true>>("NON_MAX_SUPPRESSION_V5"),
    Operator::of<scatter_nd>("SCATTER_ND"),
};

}  // namespace

std::span<const Operator> selection_operators() { return kSelectionOperators; }

}  // namespace paddock::tflite
