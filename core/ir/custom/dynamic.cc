#include "core/ir/custom/dynamic.h"

#include "core/ir/tosa/inference.h"
#include "core/ir/tosa/ops.h"
#include "core/support/error.h"

namespace paddock::custom {
namespace {

runtime::DynamicScheme read_scheme(const ir::Attributes& attributes) {
  const auto integer = [&](std::string_view name) {
    return static_cast<std::int32_t>(attributes.integer(name));
  };
  return {.mapping = static_cast<runtime::RangeMapping>(integer("mapping")),
          .min = integer("min"),
          .max = integer("max"),
          .zero_point = integer("zero_point"),
          .epsilon = static_cast<float>(attributes.real("epsilon")),
          .rounds_last = attributes.flag("rounds_last") ? 1 : 0};
}

ir::Type infer_fake_quantize(ir::Operands operands, const ir::Attributes& attributes) {
  tosa::expect_operands(operands, 1);
  tosa::expect_dtype(operands[0], {ir::Dtype::Float32});
  ensure(operands[0].rank() == 2, "takes a matrix");
  const runtime::DynamicScheme scheme = read_scheme(attributes);
  ensure(scheme.min < scheme.max && std::int64_t{scheme.max} - scheme.min <= UINT8_MAX,
         "codes cannot range from {} to {}", scheme.min, scheme.max);
  return operands[0].type();
}

}  // namespace

const ir::Op kFakeQuantize{"custom.fake_quantize", infer_fake_quantize};

ir::Value fake_quantize(ir::Value rows, const runtime::DynamicScheme& scheme) {
  return rows.graph().add(kFakeQuantize, {rows},
                          {{"mapping", static_cast<std::int64_t>(scheme.mapping)},
                           {"min", std::int64_t{scheme.min}},
                           {"max", std::int64_t{scheme.max}},
                           {"zero_point", std::int64_t{scheme.zero_point}},
                           {"epsilon", double{scheme.epsilon}},
                           {"rounds_last", scheme.rounds_last != 0}});
}

runtime::DynamicRows dynamic_rows(ir::Value node) {
  return {read_scheme(node.attributes()), static_cast<std::int32_t>(node.dim(0)),
          static_cast<std::int32_t>(node.dim(1))};
}

ir::Value fake_quantized_input(ir::Value layer) {
  if (!layer.is(tosa::kConv2d)) return {};
  ir::Value input = layer.operand(0);
  while (input.is(tosa::kReshape)) input = input.operand(0);
  return input.is(kFakeQuantize) ? input : ir::Value{};
}

}  // namespace paddock::custom
