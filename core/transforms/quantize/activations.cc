#include "core/transforms/quantize/activations.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/ops.h"
#include "core/ir/custom/fourier.h"
#include "core/ir/custom/selection.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/histogram.h"

namespace paddock::quantize {
namespace {

using ir::Value;

bool has_mask_constant(Value node) {
  return std::ranges::any_of(node.operands(), [](Value operand) {
    return operand.is(ir::kConstant) && is_float(operand.dtype()) &&
           std::ranges::any_of(operand.constant()->as<float>(),
                               [](float x) { return std::abs(x) >= kMaskSize; });
  });
}

// By node id: whether anything other than a layer reads the node. A sum does not count, because
// attention must sum the same rounded weights that its product reads.
std::vector<bool> find_uses_beside_layers(const Operations& operations) {
  std::vector<bool> is_used(operations.graph().size());
  for (const Value node : std::views::reverse(operations.nodes())) {
    const Operation& operation = operations[node];
    if (operation.is_output || operation.is_next_state) is_used[node.id()] = true;
    const bool uses = operation.kind == Kind::Movement
                          ? is_used[node.id()]
                          : operation.kind != Kind::Layer && !node.is(aten::kSum);
    for (const Value read : operation.reads) is_used[read.id()] = is_used[read.id()] || uses;
  }
  return is_used;
}

bool is_among(Value node, const std::vector<ir::Port>& ports) {
  return std::ranges::count(ports, node, &ir::Port::value) != 0;
}

}  // namespace

bool Activation::feeds_layer() const { return std::ranges::any_of(readers, is_layer); }

Activations::Activations(const Operations& operations, bool copies_inputs)
    : operations_(operations), storage_(operations.graph().size()) {
  place(copies_inputs);
  note_readers();
}

std::optional<std::size_t> Activations::at(Value node) const {
  const std::optional<std::size_t> index = storage_of(node);
  return index && all_[*index].node == node ? index : std::nullopt;
}

bool Activations::must_be_stored(Value node) const {
  const Operation& operation = operations_[node];
  if (operation.kind == Kind::Movement)
    return operation.reads.empty() || !(operations_.keeps_scale(node) || node.is(aten::kClamp));
  if (operation.kind != Kind::Arithmetic) return true;
  const std::optional<lower::Power> power = lower::as_power(node);
  return (power && power->exponent < 0) || operations_.inverse_in(node) ||
         is_any(node, {&aten::kWhere, &aten::kPow, &aten::kProd, &custom::kScatterReduce}) ||
         has_mask_constant(node);
}

bool Activations::needs_stored(Value reader, Value read) const {
  const Operation& operation = operations_[reader];
  if (operation.kind == Kind::Table || custom::is_fourier(reader)) return true;
  if (operation.kind == Kind::Movement || reader.is(aten::kWhere)) return false;
  if (operation.kind != Kind::Arithmetic || is_any(reader, {&aten::kArgmax, &aten::kToCopy}) ||
      custom::is_selection(reader))
    return true;
  if (const Value inverse = operations_.inverse_in(reader))
    return read != lower::as_power(inverse)->base;
  // Targets compute int8 to int8 in one pass. Squares would lose too much in int8, so sensitive
  // operations are left out.
  if (!operation.is_sensitive)
    return operation.reads.size() > 1 || (reader.is(aten::kSum) && !operations_.argument(read));
  // Factors have 15 bits, and only a calibrated range fills them.
  return reader.is(aten::kMul) && std::ranges::none_of(reader.operands(), [](Value operand) {
           return lower::uniform_value(operand).has_value();
         });
}

// A tensor is stored after any data movement or ReLU that follows it, where its range may be
// narrower.
void Activations::place(bool copies_inputs) {
  const std::vector<bool> has_other_uses = find_uses_beside_layers(operations_);
  std::vector<bool> is_due(graph().size());
  for (const Value node : operations_.nodes()) {
    if (!is_activation(node)) continue;
    const Operation& operation = operations_[node];
    const bool has_stored_operand = !operation.reads.empty() && storage_of(operation.reads[0]);
    if (operations_.keeps_scale(node) && has_stored_operand) {
      const Activation& source = all_[*storage_of(operation.reads[0])];
      if (node.is(aten::kBarrier) &&
          (has_other_uses[source.node.id()] || (copies_inputs && source.is_input))) {
        store(node);
        all_.back().is_layer_copy = true;
      } else {
        storage_[node.id()] = storage_of(operation.reads[0]);
      }
      continue;
    }
    is_due[node.id()] =
        must_be_stored(node) || (operation.kind == Kind::Movement && !has_stored_operand &&
                                 is_due[operation.reads[0].id()]);
    const bool stays_as_given =
        node.is(control::kResult) ||
        (node.is(ir::kInput) && (copies_inputs || !is_among(node, graph().inputs())));
    const bool may_wait =
        operation.readers.size() == 1 && !operation.is_output && !operation.is_next_state &&
        !stays_as_given && !needs_stored(operation.readers[0], node) &&
        (!is_due[node.id()] || operations_[operation.readers[0]].kind == Kind::Movement);
    if (!may_wait) store(node);
  }
}

// An operation that is not stored has one reader, so it belongs to only one activation.
void Activations::store(Value node) {
  Activation activation{.node = node, .producer = node, .operations = {node}};
  for (std::size_t i = 0; i < activation.operations.size(); ++i) {
    const Value part = activation.operations[i];
    const Operation& operation = operations_[part];
    if (part.is(ir::kInput))
      (is_among(part, graph().inputs()) ? activation.is_input : activation.is_state) = true;
    if (part.is(control::kResult)) activation.is_state = true;
    for (const Value read : operation.reads) {
      if (const std::optional<std::size_t> source = storage_of(read)) {
        activation.sources.push_back(*source);
        continue;
      }
      activation.operations.push_back(read);
      if (part == activation.producer && operation.kind == Kind::Movement && !part.is(aten::kCat) &&
          operation.reads.size() == 1)
        activation.producer = read;
    }
  }
  storage_[node.id()] = all_.size();
  all_.push_back(std::move(activation));
}

void Activations::note_readers() {
  for (const Value node : operations_.nodes()) {
    const Operation& operation = operations_[node];
    if (const std::optional<std::size_t> index = storage_of(node)) {
      all_[*index].is_output |= operation.is_output;
      all_[*index].is_state |= operation.is_next_state;
    }
    for (const Value read : operation.reads) {
      const bool only_moves =
          storage_of(read) == storage_of(node) && operation.kind == Kind::Movement;
      if (storage_of(read) && !only_moves) all_[*storage_of(read)].readers.push_back(node);
    }
  }
}

}  // namespace paddock::quantize
