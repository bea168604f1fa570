// The post-processing of single-shot detectors: boxes are decoded against their anchors, and the
// best are picked one at a time. Each pick suppresses the boxes that overlap it too much.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/frontends/tflite/custom_options.h"
#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"

namespace paddock::tflite {
namespace {

constexpr std::int64_t kMostDetections = 1000;
constexpr double kSuppressed = -3e38;  // Below any score, and finite.

struct DetectionOptions {
  std::int64_t detections = 0;
  std::int64_t detections_per_class = 0;
  std::int64_t classes = 0;
  bool by_class = false;  // Otherwise a box has only its best class, and suppresses boxes of any.
  float least_score = 0;
  float most_overlap = 0;
  std::array<double, 4> scales{};  // Of y, x, height and width.
};

DetectionOptions read_options(const fb::Operator& table) {
  const CustomOptions given(table);
  const auto count = [&](const char* name, double fallback = 0) {
    return static_cast<std::int64_t>(given.number(name, fallback));
  };
  const DetectionOptions options{
      .detections = count("max_detections"),
      .detections_per_class = count("detections_per_class", 100),
      .classes = count("num_classes"),
      .by_class = given.number("use_regular_nms") != 0,
      .least_score = static_cast<float>(given.number("nms_score_threshold")),
      .most_overlap = static_cast<float>(given.number("nms_iou_threshold")),
      .scales = {given.number("y_scale"), given.number("x_scale"), given.number("h_scale"), given.number("w_scale")}};
  if (options.detections < 1 || options.detections > kMostDetections)
    throw unsupported("max_detections must be from 1 to {}", kMostDetections);
  if (!options.by_class && std::min(count("max_classes_per_detection"), options.classes) != 1)
    throw unsupported("max_classes_per_detection must be 1");
  return options;
}

// Corners are [boxes, 2], as y and x.
struct Boxes {
  Value low;
  Value high;

  Boxes at(Value index) const {
    return {index_select(low, 0, index), index_select(high, 0, index)};
  }
  Value areas() const {
    const Value sides = clamp(high - low, 0, kInfinity);
    return select(sides, 1, 0) * select(sides, 1, 1);
  }
};

Boxes decoded(Value encodings, Value anchors, const DetectionOptions& options) {
  const Value scales =
      anchors.graph().constant(ir::Tensor::from_reals(kFloat, {4}, options.scales));
  const Value offsets = narrow(view(encodings, {anchors.dim(0), -1}), 1, 0, 4) / scales;
  const Value sizes = narrow(anchors, 1, 2, 2);
  const Value centres = narrow(offsets, 1, 0, 2) * sizes + narrow(anchors, 1, 0, 2);
  const Value halves = exp(narrow(offsets, 1, 2, 2)) * (sizes * 0.5);
  return {centres - halves, centres + halves};
}

// For each box, whether its intersection with `one` is too large a part of their union.
Value overlapping(const Boxes& all, const Boxes& one, float most_overlap) {
  const Value common = Boxes{maximum(all.low, one.low), minimum(all.high, one.high)}.areas();
  return gt(common, (all.areas() + one.areas() - common) * most_overlap);
}

// Suppressing within each class and then keeping the best of all is the same as picking from all
// classes at once. Ties go to the first class, and then to the first box.
Values detections(const Node& n) {
  const DetectionOptions options = read_options(n.table());
  ir::Graph& graph = n.graph();
  const Boxes boxes = decoded(floats_of(n.input(0)), floats_of(n.input(2)), options);
  const std::int64_t count = boxes.low.dim(0);
  const Value all_scores = view(floats_of(n.input(1)), {count, -1});
  const Value scores = narrow(all_scores, 1, all_scores.dim(1) - options.classes, options.classes);
  Value left = transpose(options.by_class ? scores : reduce(kAmax, scores, {1}), 0, 1);
  left = where(ge(left, options.least_score), left, kSuppressed);

  const Value rows = unsqueeze(arange(graph, left.dim(0)), 1);
  Value picks_by_row = full_like(rows, 0);
  Values corners;
  Values classes;
  Values best_scores;
  while (std::ssize(best_scores) < options.detections) {
    const Value flat = view(left, {-1});
    const Value best = view(argmax(flat, 0), {1});
    const Value row = best / static_cast<double>(count);
    const Value box = best - row * static_cast<double>(count);
    const Boxes picked = boxes.at(box);
    corners.push_back(cat({picked.low, picked.high}, 1));
    classes.push_back(options.by_class ? row : argmax(index_select(scores, 0, box), 1));
    best_scores.push_back(index_select(flat, 0, best));

    Value spent =
        logical_or(overlapping(boxes, picked, options.most_overlap), eq(arange(graph, count), box));
    if (options.by_class) {
      picks_by_row = picks_by_row + cast(eq(rows, row), kInt32);
      spent = logical_or(logical_and(eq(rows, row), spent),
                         ge(picks_by_row, static_cast<double>(options.detections_per_class)));
    }
    left = where(spent, kSuppressed, left);
  }

  const Value found_scores = stack(best_scores, 1);
  const Value is_found = gt(found_scores, kSuppressed);
  return {where(unsqueeze(is_found, 2), stack(corners, 1), 0),
          where(is_found, cast(stack(classes, 1), kFloat), 0), where(is_found, found_scores, 0),
          view(reduce(kSum, cast(is_found, kFloat), {1}), {1})};
}

constexpr std::array kDetectionOperators{Operator::of<detections>("TFLite_Detection_PostProcess")};

}  // namespace

std::span<const Operator> detection_operators() { return kDetectionOperators; }

}  // namespace paddock::tflite
