// The post-processing of single-shot detectors: boxes are decoded against their anchors, and the
// best are kept unless a better one overlaps them too much.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/frontends/tflite/custom_options.h"
#include "core/frontends/tflite/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/selection.h"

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
      .scales = {given.number("y_scale"), given.number("x_scale"), given.number("h_scale"),
                 given.number("w_scale")}};
  if (options.detections < 1 || options.detections > kMostDetections)
    throw unsupported("max_detections must be from 1 to {}", kMostDetections);
  if (!options.by_class && std::min(count("max_classes_per_detection"), options.classes) != 1)
    throw unsupported("max_classes_per_detection must be 1");
  if (options.most_overlap < 0 || (options.by_class && options.detections_per_class < 1))
    throw bad_input("nms_iou_threshold or detections_per_class is out of range");
  return options;
}

// As [boxes, 4]: the least y and x, and then the greatest.
Value decoded(Value encodings, Value anchors, const DetectionOptions& options) {
  const Value scales =
      anchors.graph().constant(ir::Tensor::from_reals(kFloat, {4}, options.scales));
  const Value offsets = narrow(view(encodings, {anchors.dim(0), -1}), 1, 0, 4) / scales;
  const Value sizes = narrow(anchors, 1, 2, 2);
  const Value centres = narrow(offsets, 1, 0, 2) * sizes + narrow(anchors, 1, 0, 2);
  const Value halves = exp(narrow(offsets, 1, 2, 2)) * (sizes * 0.5);
  return cat({centres - halves, centres + halves}, 1);
}

// All are vectors. A box of -1 stands for none.
struct Picks {
  Value boxes;
  Value classes;
  Value scores;
};

// `scores` is [classes, boxes], and so is the result, but for its length.
Value kept_boxes(Value corners, Value scores, std::int64_t count, const DetectionOptions& options) {
  scores = unsqueeze(scores, 0);
  return squeeze(suppress(unsqueeze(corners, 0), scores, ge(scores, options.least_score),
                          {count, options.most_overlap, true}),
                 {0});
}

Picks best_of_any_class(Value corners, Value scores, const DetectionOptions& options) {
  const Value best = view(reduce(kAmax, scores, {1}), {1, -1});
  const Value boxes = view(kept_boxes(corners, best, options.detections, options), {-1});
  const Value rows = index_select(scores, 0, maximum(boxes, 0));
  return {boxes, argmax(rows, 1), view(reduce(kAmax, rows, {1}), {-1})};
}

// Ties go to the first class, and then to the first box.
Picks best_of_each_class(Value corners, Value scores, const DetectionOptions& options) {
  const std::int64_t each = std::min(options.detections_per_class, options.detections);
  const Value by_class = transpose(scores, 0, 1);
  const Value kept = kept_boxes(corners, by_class, each, options);
  const std::int64_t missing = std::max(options.detections - kept.type().elements(), 0L);
  const Value their_scores = where(ge(kept, 0), gather(by_class, 1, maximum(kept, 0)), kSuppressed);
  const Value all = pad(view(their_scores, {-1}), 0, 0, missing, kSuppressed);
  const Value order = rank_along(all, 0, {options.detections, true, true});
  return {index_select(pad(view(kept, {-1}), 0, 0, missing, -1), 0, order),
          order / static_cast<double>(each), index_select(all, 0, order)};
}

Values detections(const Node& n) {
  const DetectionOptions options = read_options(n.table());
  const Value corners = decoded(floats_of(n.input(0)), floats_of(n.input(2)), options);
  const Value all_scores = view(floats_of(n.input(1)), {corners.dim(0), -1});
  const Value scores = narrow(all_scores, 1, all_scores.dim(1) - options.classes, options.classes);
  const Picks picks =
      (options.by_class ? best_of_each_class : best_of_any_class)(corners, scores, options);
  const Value is_found = unsqueeze(ge(picks.boxes, 0), 0);
  return {where(unsqueeze(is_found, 2), index_select(corners, 0, maximum(picks.boxes, 0)), 0),
          where(is_found, cast(picks.classes, kFloat), 0), where(is_found, picks.scores, 0),
          view(reduce(kSum, cast(is_found, kFloat), {1}), {1})};
}

constexpr std::array kDetectionOperators{Operator::of<detections>("TFLite_Detection_PostProcess")};

}  // namespace

std::span<const Operator> detection_operators() { return kDetectionOperators; }

}  // namespace paddock::tflite
