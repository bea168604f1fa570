// Sorting, order statistics and non-maximum suppression.
#include "core/transforms/decompose/selection.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/padded.h"

namespace paddock::aten {
namespace {

// The elements at `positions` and then those, as PyTorch returns them.
Values picked(Call& c, std::int64_t dim, Value positions) {
  const Value values = gather(with_rank(c.self(), 1), dim, positions);
  if (c.self().rank() > 0) return {values, positions};
  return {view(values, {}), view(positions, {})};
}

Values sorted(Call& c, std::int64_t dim) {
  c.ignore({"stable"});
  const Value x = with_rank(c.self(), 1);
  return picked(c, dim, rank_along(x, dim, {x.dim(dim), c.flag("descending")}));
}

Object top_k(Call& c) {
  c.ignore({"sorted"});
  const std::int64_t dim = c.integer("dim", -1);
  const Ranking ranking{c.integer("k"), c.flag("largest", true)};
  return picked(c, dim, rank_along(with_rank(c.self(), 1), dim, ranking));
}

Value position_of_kth(Value x, std::int64_t dim, std::int64_t k) {
  return narrow(rank_along(x, dim, {k, false}), dim, k - 1, 1);
}

Object order_statistic(Call& c, std::int64_t dim, Value position) {
  Values results = picked(c, dim, position);
  if (c.flag("keepdim")) return results;
  return Values{squeeze(results[0], {dim}), squeeze(results[1], {dim})};
}

Object kth_value(Call& c) {
  const std::int64_t dim = c.integer("dim", -1);
  return order_statistic(c, dim, position_of_kth(with_rank(c.self(), 1), dim, c.integer("k")));
}

// Of two middle values it is the lower. The first NaN wins, unless NaNs are left out.
Value position_of_median(Value x, std::int64_t dim, bool skips_nans) {
  const std::int64_t middle = (x.dim(dim) - 1) / 2;
  if (!is_float(x.dtype())) return position_of_kth(x, dim, middle + 1);
  if (skips_nans) {
    const Value numbers = sum(cast(eq(x, x), Dtype::Int32), {dim});
    const Value place = where(eq(numbers, 0), static_cast<double>(middle), (numbers - 1) / 2);
    return gather(rank_along(x, dim, {middle + 1, false}), dim, place);
  }
  const Value largest = rank_along(x, dim, {1, true});
  return where(is_nan(gather(x, dim, largest)), largest, position_of_kth(x, dim, middle + 1));
}

template <bool kSkipsNans>
Object median(Call& c) {
  if (c.has("dim")) {
    const std::int64_t dim = c.integer("dim");
    return order_statistic(c, dim, position_of_median(with_rank(c.self(), 1), dim, kSkipsNans));
  }
  const Value all = view(c.self(), {-1});
  return view(gather(all, 0, position_of_median(all, 0, kSkipsNans)), {});
}

// With a place for every box; the importer knows how many are used.
Object non_maximum_suppression(Call& c) {
  const Value scores = c.tensor("scores", Dtype::Float32);
  // Torchvision compares a float with a double.
  const double threshold = std::min(c.real("iou_threshold"), 1.0);
  auto most_overlap = static_cast<float>(std::max(threshold, -1.0));
  if (most_overlap > threshold) most_overlap = std::nextafter(most_overlap, -1.0F);
  const Value eligible = c.optional_tensor("eligible");
  return view(suppress(with_rank(c.tensor("dets", Dtype::Float32), 3), with_rank(scores, 3),
                       eligible ? with_rank(eligible, 3) : eligible, {scores.dim(0), most_overlap}),
              {-1});
}

Object nonzero_with_size(Call& c) {
  const std::int64_t size = c.integer("size");
  const auto [all, length] = coordinates_of({c.self()});
  const auto fill = static_cast<double>(c.integer("fill_value", -1));
  const std::int64_t taken = std::min(size, all.dim(0));
  const Padded first{narrow(all, 0, 0, taken), length.narrowed(0, taken)};
  return pad(first.filled(fill), 0, 0, size - taken, fill);
}

// The importer has these, as only it can follow a size that depends on the data.
Object of_variable_size(Call&) { throw unlimited_size(); }

constexpr std::array kSelectionTable{
    Operator{"sort", [](Call& c) { return sorted(c, c.integer("dim", -1)); }},
    Operator{"argsort", [](Call& c) { return sorted(c, c.integer("dim", -1))[1]; }},
    Operator{"msort", [](Call& c) { return sorted(c, 0)[0]; }},
    Operator{"topk", top_k},
    Operator{"kthvalue", kth_value},
    Operator{"median", median<false>},
    Operator{"nanmedian", median<true>},
    Operator{"torchvision.nms", non_maximum_suppression},
    Operator{"nonzero_static", nonzero_with_size},
    Operator{"nonzero nonzero_numpy argwhere masked_select", of_variable_size},
};

}  // namespace

const Family kSelection{"Sorting and selection", kSelectionTable};

Value rank_along(Value x, std::int64_t dim, const Ranking& ranking) {
  Shape shape = movedim(x, dim, -1).shape();
  shape.back() = ranking.count;
  if (ranking.count == 0 || (ranking.count == 1 && x.dim(dim) == 1))
    return movedim(full(x.graph(), Dtype::Int32, shape, 0), -1, dim);
  const Value positions = x.graph().add(
      custom::kTopK, {view(movedim(x, dim, -1), {-1, x.dim(dim)})},
      {{"count", ranking.count}, {"descending", ranking.descending}, {"unrolls", ranking.unrolls}});
  return movedim(view(positions, shape), -1, dim);
}

Value suppress(Value boxes, Value scores, Value eligible, const Suppression& suppression) {
  Values operands{scores, boxes};
  if (eligible) operands.push_back(eligible);
  const std::int64_t count = std::min(suppression.count, scores.dim(-1));
  const Value kept = scores.graph().add(custom::kNms, operands,
                                        {{"count", count},
                                         {"most_overlap", double{suppression.most_overlap}},
                                         {"unrolls", suppression.unrolls}});
  return pad(kept, -1, 0, suppression.count - count, -1);
}

Value ordered_corners(Value boxes) {
  const Value first = narrow(boxes, -1, 0, 2);
  const Value second = narrow(boxes, -1, 2, 2);
  return cat({minimum(first, second), maximum(first, second)}, -1);
}

}  // namespace paddock::aten
