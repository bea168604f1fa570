// How each core operator becomes TOSA. A family's file lists its operators' rules.
#pragma once

#include <optional>
#include <span>

#include "core/ir/graph.h"
#include "core/transforms/lower/fixed.h"

namespace paddock::lower {

struct Options;

// The forms in which the nodes lowered so far are available. Nodes are ATen, forms are TOSA.
class Forms {
 public:
  virtual ~Forms() = default;

  virtual ir::Value plain(ir::Value node) const = 0;
  virtual std::optional<Fixed> fixed(ir::Value node) const = 0;
  // A float node in a computable quantized type, without float arithmetic; null if impossible.
  virtual ir::Value quantized(ir::Value node, const ir::Type& type) const = 0;
  // The type of the quantize node that is a node's only user, or null.
  virtual const ir::Type* wanted(ir::Value node) const = 0;
  virtual bool is_calibrated() const = 0;
  virtual int accumulator_bits() const = 0;
  virtual const Options& options() const = 0;
};

using PlainRule = ir::Value (*)(ir::Value node, const ir::Values& operands);
// May decline. For a result that is not real, such as a comparison's, only `value` counts.
using IntegerRule = std::optional<Fixed> (*)(ir::Value node, const Forms& forms);

struct Rule {
  const ir::Op* op;
  PlainRule plain;
  IntegerRule integer = nullptr;
};

std::span<const Rule> pointwise_rules();
std::span<const Rule> movement_rules();
std::span<const Rule> reduction_rules();
std::span<const Rule> convolution_rules();
std::span<const Rule> pooling_rules();
std::span<const Rule> quantization_rules();
std::span<const Rule> selection_rules();
std::span<const Rule> fourier_rules();

const Rule& rule_for(ir::Value node);

// The integer rule of operators that commute with a common scale, as sums, comparisons and data
// movement do: the plain rule, on aligned operands.
std::optional<Fixed> on_aligned_operands(ir::Value node, const Forms& forms);

}  // namespace paddock::lower
