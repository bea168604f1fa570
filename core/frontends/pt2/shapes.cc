#include "core/frontends/pt2/shapes.h"

#include <algorithm>

#include "core/frontends/input_shapes.h"
#include "core/support/error.h"

namespace paddock::pt2 {
namespace {

constexpr std::string_view kSymbolStart = "Symbol('";

std::string first_symbol(std::string_view expression) {
  const std::size_t start = expression.find(kSymbolStart);
  if (start == std::string_view::npos) return {};
  expression.remove_prefix(start + kSymbolStart.size());
  return std::string(expression.substr(0, expression.find('\'')));
}

std::vector<DeclaredInput> declared_inputs(const Export& program) {
  std::vector<DeclaredInput> declared;
  for (const InputSpec& input : program.inputs) {
    if (!input.stored.empty()) continue;
    declared.push_back({input.name});
    for (const Extent& size : meta_of(program.graph, input.name).sizes)
      declared.back().sizes.push_back(size.expression.empty() ? size.traced : std::nullopt);
  }
  return declared;
}

}  // namespace

const TensorMeta& meta_of(const ExportedGraph& graph, const std::string& name) {
  const auto found = graph.tensors.find(name);
  if (found == graph.tensors.end())
    throw bad_input("the export does not describe the tensor {}", name);
  return found->second;
}

Sizes::Sizes(const Export& program, const ImportOptions& options) {
  const std::vector<DeclaredInput> inputs = declared_inputs(program);
  const std::vector<std::optional<ir::Shape>> given = given_shapes(inputs, options);
  const std::vector<bool> is_state = state_inputs(inputs, options);
  input_shapes_.resize(inputs.size());
  // States come last, as the other inputs may imply their shapes.
  for (const bool of_states : {false, true}) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (is_state[i] != of_states) continue;
      const TensorMeta& meta = meta_of(program.graph, inputs[i].name);
      const std::optional<ir::Shape> shape =
          given[i] || !of_states ? given[i] : values_of(meta.sizes);
      input_shapes_[i] = shape ? *shape : static_shape(inputs[i]);
      bind(inputs[i].name, meta, input_shapes_[i]);
    }
  }
  for (const auto& [symbol, range] : program.ranges) {
    if (range.min && range.min == range.max) bindings_.emplace(symbol, *range.min);
    if (range.max) maxima_.emplace(symbol, *range.max);
  }

  bool differs_from_trace = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorMeta& meta = meta_of(program.graph, inputs[i].name);
    if (const std::optional<ir::Shape> implied = values_of(meta.sizes);
        implied != input_shapes_[i]) {
      throw wrong_shape(
          implied ? DeclaredInput{inputs[i].name, {implied->begin(), implied->end()}} : inputs[i],
          input_shapes_[i]);
    }
    differs_from_trace |= !std::ranges::equal(meta.sizes, input_shapes_[i], {}, &Extent::traced);
  }
  check(program, differs_from_trace);
}

void Sizes::bind(const std::string& name, const TensorMeta& meta, const ir::Shape& shape) {
  ir::element_count(shape);
  for (std::size_t axis = 0; axis < std::min(shape.size(), meta.sizes.size()); ++axis) {
    bindings_.emplace(fmt::format("{}.size()[{}]", name, axis), shape[axis]);
    // An input's size is a * symbol + b, which two samples determine.
    const std::string& expression = meta.sizes[axis].expression;
    const std::string symbol = first_symbol(expression);
    const auto at = [&](std::int64_t value) {
      return evaluate_expression(expression, {{symbol, value}}).value_or(-1);
    };
    if (at(0) < at(1) && std::max(-at(0), at(1)) <= ir::kMaxElements) {
      bindings_.emplace(symbol, (shape[axis] - at(0)) / (at(1) - at(0)));
    }
  }
}

void Sizes::check(const Export& program, bool differs_from_trace) const {
  if (!differs_from_trace) return;
  for (const auto& [expression, range] : program.ranges) {
    const std::optional<std::int64_t> size = evaluate_expression(expression, bindings_);
    // PyTorch records 2 as the least size, and accepts 1 all the same.
    const std::int64_t least = range.min.value_or(0) <= 2 ? 0 : *range.min;
    if (size && (*size < least || *size > range.max.value_or(INT64_MAX))) {
      throw bad_input(
          "a dynamic dimension is {}, outside the range {}..{} for which the model was exported",
          *size, range.min.value_or(0), range.max ? std::to_string(*range.max) : "")
          .remedy("Use a size within it, or export the model for a wider range.");
    }
  }
  for (const std::string& guard : program.guards) {
    const std::optional<std::int64_t> holds = evaluate_expression(guard, bindings_);
    if (holds.value_or(0) != 0) continue;
    throw bad_input("the export is valid only if {}, which {} for these shapes", guard,
                    holds ? "is false" : "Paddock cannot check")
        .remedy("Export the model again, with example inputs of these shapes.");
  }
}

std::optional<std::int64_t> Sizes::value_of(const Extent& extent) const {
  return extent.expression.empty() ? extent.traced
                                   : evaluate_expression(extent.expression, bindings_);
}

std::optional<std::int64_t> Sizes::most_of(const Extent& extent) const {
  if (!extent.expression.starts_with(kSymbolStart)) return std::nullopt;
  return evaluate_expression(extent.expression, maxima_);
}

std::optional<ir::Ints> Sizes::values_of(const std::vector<Extent>& extents) const {
  ir::Ints values;
  for (const Extent& extent : extents) {
    const std::optional<std::int64_t> value = value_of(extent);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<aten::StorageView> Sizes::view_of(const TensorMeta& meta) const {
  const std::optional<ir::Ints> sizes = values_of(meta.sizes);
  const std::optional<ir::Ints> strides = values_of(meta.strides);
  const std::optional<std::int64_t> offset = value_of(meta.offset);
  if (!sizes || !strides || !offset || sizes->size() != strides->size()) return std::nullopt;
  const auto is_sane = [](std::int64_t value) { return value >= 0 && value <= ir::kMaxElements; };
  if (!is_sane(*offset) || !std::ranges::all_of(*sizes, is_sane) ||
      !std::ranges::all_of(*strides, is_sane))
    return std::nullopt;
  return aten::StorageView{*sizes, *strides, *offset};
}

}  // namespace paddock::pt2
