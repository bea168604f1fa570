// Ranking, suppression, and sampling at computed points.
#include "core/transforms/decompose/selection.h"

#include <algorithm>
#include <array>

#include "core/frontends/onnx/lengths.h"
#include "core/frontends/onnx/operators/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/sampling.h"

namespace paddock::onnx {
namespace {

Results top_k(Node& n) {
  const Padded x{n.number(0), n.operand(0).length};
  const std::int64_t axis = n.axis(-1, x.value.rank());
  const std::int64_t size = x.value.dim(axis);
  Length length = fix_sizes(n, 1, static_cast<double>(size));
  length.axis = axis;
  const std::int64_t k = n.has(1) ? n.known_integer(1) : n.integer("k");
  ensure(k >= 1 && k <= size, "an axis of {} has no top {}", size, k);
  if (x.length.is_along(axis)) {
    const Value used = narrow(x.length.used, 0, 0, k);
    length = {axis, length ? logical_and(length.used, used) : used, true};
  } else if (x.length) {
    if (length) throw mixes_entries();
    length = x.length;
  }
  n.ignore({"sorted"});
  const bool largest = n.flag("largest", true);
  const Value indices = rank_along(x.filled_with_worst(largest), axis, {k, largest, true});
  return {{Operand{.value = gather(x.value, axis, indices), .length = length},
           Operand{.value = indices, .element = Element::Int64, .length = length}}};
}

Value corners_of_boxes(Node& n) {
  const Value boxes = n.input(0);
  if (!n.flag("center_point_box")) return ordered_corners(boxes);
  const Value centres = narrow(boxes, -1, 0, 2);
  const Value halves = narrow(boxes, -1, 2, 2) * 0.5;
  return cat({centres - halves, centres + halves}, -1);
}

Value eligible_boxes(Node& n) {
  const Value scores = n.input(1);
  const Value is_high = n.has(4) ? gt(scores, view(n.input(4), {})) : Value{};
  const Length& candidates = n.operand(1).length;
  if (!candidates) return is_high;
  if (candidates.axis != 2) throw mixes_entries();
  return expand(is_high ? logical_and(is_high, candidates.used) : candidates.used, scores.shape());
}

// A row of batch, class and box for each box that is kept.
Results non_max_suppression(Node& n) {
  const Value scores = n.input(1);
  ensure(scores.rank() == 3, "the scores are not of rank 3");
  const std::int64_t most = std::min(n.has(2) ? n.known_integer(2) : 0, scores.dim(2));
  if (most < 1) throw unsupported("without max_output_boxes_per_class, the result is empty");
  const auto most_overlap = static_cast<float>(n.has(3) ? n.known_real(3) : 0);
  const Value kept = suppress(corners_of_boxes(n), scores, eligible_boxes(n), {most, most_overlap});
  const auto positions = [&](std::int64_t axis) {
    return view(expand(along(arange(n.graph(), kept.dim(axis)), axis, 3), kept.shape()), {-1});
  };
  const Value boxes = view(kept, {-1});
  const Value rows = stack({positions(0), positions(1), boxes}, 1);
  Padded found =
      boxes.dim(0) == most ? Padded{rows, {0, ge(boxes, 0)}} : select_where(rows, 0, ge(boxes, 0));
  found.length.is_limited = true;
  return Operand{.value = found.value, .element = Element::Int64, .length = found.length};
}

std::int64_t number_among(const std::string& name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw bad_input("there is no mode {}", name);
  return found - names.begin();
}

Results grid_sample(Node& n) {
  std::string mode = n.text("mode", "linear");
  if (mode.starts_with("bi")) mode.erase(0, 2);
  return n.call("grid_sampler",
                {{"input", n.input(0)},
                 {"grid", n.input(1)},
                 {"interpolation_mode", number_among(mode, {"linear", "nearest", "cubic"})},
                 {"padding_mode",
                  number_among(n.text("padding_mode", "zeros"), {"zeros", "border", "reflection"})},
                 {"align_corners", n.flag("align_corners")}});
}

Results affine_grid(Node& n) {
  return n.call("affine_grid_generator", {{"theta", n.input(0)},
                                          {"size", list_of(n.known_ints(1))},
                                          {"align_corners", n.flag("align_corners")}});
}

Results col2im(Node& n) {
  const Ints size = n.known_ints(1);
  const auto or_all = [&](std::string_view name, std::size_t count, std::int64_t usual) {
    const Ints given = n.has_attribute(name) ? n.ints(name) : Ints(count, usual);
    ensure(given.size() == count, "{} needs {} values", name, count);
    return given;
  };
  const Ints pads = or_all("pads", 2 * size.size(), 0);
  const auto middle = pads.begin() + std::ssize(size);
  return fold_blocks(
      n.number(0), size,
      {n.known_ints(2), or_all("strides", size.size(), 1), or_all("dilations", size.size(), 1),
       Ints(pads.begin(), middle), Ints(middle, pads.end())});
}

constexpr std::array kSelectionTable{
    Import{"TopK", top_k},
    Import{"NonMaxSuppression", non_max_suppression},
    Import{"GridSample", grid_sample},
    Import{"AffineGrid", affine_grid},
    Import{"Col2Im", col2im},
};

}  // namespace

const Imports kSelectionImports = kSelectionTable;

}  // namespace paddock::onnx
