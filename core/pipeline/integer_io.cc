#include "core/pipeline/integer_io.h"

#include <algorithm>

#include "core/ir/rewrite.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock {
namespace {

using ir::Value;

void make_integer(TensorSpec& spec, Value conversion) {
  const auto [scale, zero_point, min, max, dtype, divides] =
      boundary::quantize_attributes(conversion);
  spec.quantizes_by_division = divides;
  spec.type.dtype = dtype;
  spec.type.quantization = std::make_shared<ir::Quantization>(
      ir::Quantization{{scale}, {zero_point}, std::nullopt, min, max});
}

void require_some_integer_port(const Signature& signature, bool wants_int16) {
  std::vector<TensorSpec> specs = signature.inputs;
  specs.insert(specs.end(), signature.outputs.begin(), signature.outputs.end());
  const auto is_real = [](const TensorSpec& spec) { return is_float(spec.type.dtype); };
  const auto is_quantized = [&](const TensorSpec& spec) {
    return spec.type.quantization && (!wants_int16 || spec.type.dtype == ir::Dtype::Int16);
  };
  const auto was_real = [&](const TensorSpec& spec) {
    return is_real(spec) || spec.type.quantization;
  };
  if (std::ranges::any_of(specs, was_real) && std::ranges::none_of(specs, is_quantized)) {
    throw bad_input(
        "{} needs a model that quantizes its inputs or outputs{}, and this one does not",
        option_ref("io", wants_int16 ? "int16" : "int8"), wants_int16 ? " to int16" : "")
        .remedy(fmt::format("Give a float model and {}, or use {}.", option_ref("calibration"),
                            option_ref("io", "float")));
  }
}

}  // namespace

ir::Graph with_integer_io(const ir::Graph& graph, Signature& signature, bool wants_int16,
                          bool tolerates_float) {
  const std::vector<int> uses = ir::use_counts(graph);
  ir::Values sole_quantizer(graph.size());
  for (const Value node : graph.nodes()) {
    if (node.is(boundary::kQuantize) && uses[node.operand(0).id()] == 1)
      sole_quantizer[node.operand(0).id()] = node;
  }

  std::vector<ir::Port> inputs = graph.inputs();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const Value quantizer = sole_quantizer[inputs[i].value.id()]) {
      make_integer(signature.inputs[i], quantizer);
      inputs[i].value = quantizer;
    }
  }
  std::vector<ir::Port> outputs = graph.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const Value output = outputs[i].value; output.is(boundary::kDequantize)) {
      make_integer(signature.outputs[i], output);
      outputs[i].value = output.operand(0);
    }
  }
  if (!tolerates_float) require_some_integer_port(signature, wants_int16);
  return ir::with_ports(graph, inputs, outputs);
}

}  // namespace paddock
