#include "core/transforms/quantize/insert.h"

#include <map>

#include "core/ir/aten/barrier.h"
#include "core/ir/aten/build.h"
#include "core/ir/control/ops.h"
#include "core/support/error.h"
#include "core/transforms/lower/constants.h"
#include "core/transforms/lower/powers.h"
#include "core/transforms/quantize/handovers.h"

namespace paddock::quantize {
namespace {

using control::construct_of;
using ir::Dtype;
using ir::Value;
using ir::Values;

Value round_trip(Value x, const ir::Type& type) {
  return aten::dequantize(aten::quantize(x, type));
}

// A mean over an image that every target can take as a pool, which needs no int32 copy of it.
bool is_global_average(Value node) {
  constexpr std::int64_t kMaxSide = 64;
  if (!node.is(aten::kMul) || !node.operand(0).is(aten::kSum) || node.rank() != 4) return false;
  const Value x = node.operand(0).operand(0);
  return x.rank() == 4 && node.shape() == ir::Shape{x.dim(0), x.dim(1), 1, 1} &&
         node.operand(0).shape() == node.shape() && std::max(x.dim(2), x.dim(3)) <= kMaxSide &&
         lower::uniform_value(node.operand(1)) ==
             static_cast<float>(1 / static_cast<double>(x.dim(2) * x.dim(3)));
}

class Inserter {
 public:
  Inserter(const Calibration& calibration, const Plan& plan)
      : calibration_(calibration),
        activations_(calibration.activations),
        operations_(calibration.operations),
        plan_(plan),
        stored_(activations_.size()),
        images_(calibration.graph.size()),
        unrounded_(calibration.graph.size()),
        links_(calibration.graph.size()),
        is_float_(calibration.graph.size()) {
    for (std::size_t i = 0; i < activations_.size(); ++i) {
      for (const Value node : activations_[i].operations)
        is_float_[node.id()] = computes_in_float(activations_, plan, i);
    }
    for (const Handover& handover : find_handovers(calibration.graph)) {
      const Value first = handover.results.front();
      if (first.is(control::kResult) && is_stored_as_integers(first))
        slot_types_[{construct_of(first.operand(0)).id(), control::slot_of(first)}] =
            stored_type(first);
    }
  }

  Quantized run() {
    const ir::Graph& source = calibration_.graph;
    for (const auto& [name, input] : source.inputs())
      store(input, graph_.add_input(name, input.type()));
    for (const ir::State& state : source.states()) add_state(state);
    for (const Value node : source.nodes()) {
      if (node.is(ir::kInput) || node.is(ir::kConstant)) continue;
      const ir::OriginScope scope(graph_, node);
      try {
        if (operations_.argument(node)) links_[node.id()] = link(node);
        store(node, translate(node));
      } catch (Error& error) {
        throw std::move(error).at(to_string(node.origin()));
      }
    }
    for (const auto& [name, output] : source.outputs()) {
      const ir::OriginScope scope(graph_, output);
      const std::optional<Dtype> io = calibration_.limits.io;
      const Precision precision = io == Dtype::Int8 ? Precision::Int8 : Precision::Int16;
      graph_.add_output(name,
                        io && is_activation(output) ? read_as(output, precision) : image(output));
    }
    for (std::size_t i = 0; i < source.states().size(); ++i)
      graph_.update_state(i, next_value(source.states()[i]));
    return {std::move(graph_), std::move(stored_)};
  }

 private:
  Precision precision_of(Value node) const {
    return plan_.precisions[activations_.storage_of(node).value()];
  }

  const Scales& scales_of(Value node) const {
    return calibration_.scales[activations_.storage_of(node).value()];
  }

  bool is_stored_as_integers(Value node) const {
    return activations_.at(node) && precision_of(node) != Precision::Float;
  }

  const ir::Type& stored_type(Value node) const { return scales_of(node).in(precision_of(node)); }

  Value image(Value node) {
    return node.is(ir::kConstant) ? graph_.add_like(node, {}) : images_[node.id()];
  }

  Value read_as(Value node, Precision precision) {
    return precision_of(node) == precision ? image(node)
                                           : round_trip(image(node), scales_of(node).in(precision));
  }

  void store(Value node, Value real) {
    images_[node.id()] = unrounded_[node.id()] = real;
    const std::optional<std::size_t> index = activations_.at(node);
    if (!index) return;
    const ir::OriginScope scope(graph_, activations_[*index].producer);
    if (is_float_[node.id()]) real = aten::barrier(real);
    stored_[*index] = is_stored_as_integers(node) ? aten::quantize(real, stored_type(node)) : real;
    images_[node.id()] = is_stored_as_integers(node) ? aten::dequantize(stored_[*index]) : real;
  }

  void add_state(const ir::State& state) {
    if (!is_stored_as_integers(state.current))
      return store(state.current, graph_.add_state(state.name, state.initial));
    const ir::Type& type = stored_type(state.current);
    std::vector<double> initial = state.initial.reals();
    for (double& value : initial) value = ir::quantize_number(value, *type.quantization);
    const ir::OriginScope scope(graph_, state.current);
    Value& stored = stored_[*activations_.at(state.current)];
    stored = aten::retype(
        graph_.add_state(state.name,
                         ir::Tensor::from_reals(type.dtype, state.initial.shape(), initial)),
        type);
    images_[state.current.id()] = aten::dequantize(stored);
  }

  Value next_value(const ir::State& state) {
    if (!is_stored_as_integers(state.current)) return image(state.next);
    const ir::OriginScope scope(graph_, state.next);
    return aten::retype(aten::quantize(image(state.next), stored_type(state.current)), {});
  }

  // Null if the slot holds floats, or no floats at all.
  const ir::Type* slot_type(Value owner, std::size_t slot) const {
    const auto found = slot_types_.find({construct_of(owner).id(), slot});
    return found == slot_types_.end() ? nullptr : &found->second;
  }

  Value read_slot(Value node) {
    const Value owner = image(node.operand(0));
    const std::size_t slot = control::slot_of(node);
    const ir::Type* type = slot_type(node.operand(0), slot);
    if (type == nullptr) return control::result(owner, slot, node.type());
    return aten::dequantize(
        aten::retype(control::result(owner, slot, {type->dtype, node.shape()}), *type));
  }

  Value fill_slots(Value owner) {
    Values operands;
    for (const Value source : owner.operands()) {
      const std::optional<std::size_t> slot = control::slot_filled_by(owner, operands.size());
      const ir::Type* type = slot ? slot_type(owner, *slot) : nullptr;
      operands.push_back(type != nullptr ? aten::retype(aten::quantize(image(source), *type), {})
                                         : image(source));
    }
    return graph_.add_like(owner, std::move(operands));
  }

  // The node within its chain, where nothing is rounded.
  Value link(Value node) {
    Values operands;
    for (const Value operand : node.operands())
      operands.push_back(operations_.argument(operand) ? links_[operand.id()] : image(operand));
    if (!node.is(aten::kClamp)) return graph_.add_like(node, operands);
    // Folding would move a clamp onto the integers, and leave the chain with two arguments.
    return aten::minimum(aten::maximum(operands[0], node.attributes().real("min")),
                         node.attributes().real("max"));
  }

  Value translate(Value node) {
    const Operation& operation = operations_[node];
    if (node.is(aten::kBarrier)) return image(node.operand(0));
    if (control::is_control(node))
      return node.is(control::kResult) ? read_slot(node) : fill_slots(node);
    if (operation.kind == Kind::Table) return links_[node.id()];
    if (operation.kind == Kind::Layer && !is_float_[node.id()]) return layer(node);
    if (const Value pool = as_pool(node)) return pool;

    Values operands;
    for (const Value operand : node.operands())
      operands.push_back(reads_unrounded(node, operand) ? unrounded_[operand.id()]
                                                        : image(operand));
    // Lowering divides by the base itself, even if others read the stored inverse.
    if (const Value inverse = operations_.inverse_in(node))
      operands[node.operand(0) == inverse ? 0 : 1] = unrounded_power(inverse);
    if (lower::as_power(node)) return unrounded_power(node);
    if (is_softmax_shift(node) && node.operand(1).is(aten::kClamp) &&
        precision_of(node.operand(0)) != Precision::Float)
      operands[1] = above_masks(operands[1], node.operand(0));
    return graph_.add_like(node, operands);
  }

  Value as_pool(Value node) {
    if (operations_[node].is_sensitive || !is_global_average(node) || is_float_[node.id()] ||
        activations_.at(node.operand(0)))
      return {};
    const Value x = node.operand(0).operand(0);
    if (!activations_.storage_of(x) ||
        (precision_of(x) == Precision::Int16 && !calibration_.limits.has_int16_layers))
      return {};
    const aten::Window whole{{x.dim(2), x.dim(3)}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
    return graph_.add(aten::kAvgPool2d, {image(x)}, whole.attributes());
  }

  // A norm reads its statistics in int32, even if they are stored for another reader. A constant
  // row less its rounded mean would not be zero, and the norm would magnify the difference.
  bool reads_unrounded(Value reader, Value read) const {
    return operations_[reader].is_sensitive && operations_[reader].kind == Kind::Arithmetic &&
           is_stored_as_integers(read) && operations_[read].kind == Kind::Arithmetic &&
           read.type().elements() < reader.type().elements() &&
           !activations_.must_be_stored(read) && !activations_.needs_stored(reader, read);
  }

  Value unrounded_power(Value node) {
    const auto [base, exponent] = *lower::as_power(node);
    return graph_.add_like(node, {exponent > 0 ? aten::rsqrt(image(base)) : image(base)});
  }

  // A softmax that guards against rows of minus infinity gives them no weight at all.
  Value above_masks(Value largest, Value scores) const {
    return aten::clamp(largest, kNoWeight - scales_of(scores).bounds.mask_depth, aten::kInfinity);
  }

  Value layer_operand(Value x, Dtype of_constant) {
    if (is_activation(x)) return image(x);
    Histogram values;
    values.add_sample(x.constant()->as<float>());
    return round_trip(image(x), type_covering(values.extent(), of_constant));
  }

  Value layer(Value node) {
    const Values& reads = operations_[node].reads;
    const bool is_int16 = !reads.empty() && precision_of(reads[0]) == Precision::Int16;
    const Dtype dtype = is_int16 ? Dtype::Int16 : Dtype::Int8;
    Values operands{layer_operand(node.operand(0), dtype)};
    if (node.is(aten::kBmm)) operands.push_back(layer_operand(node.operand(1), dtype));
    if (!has_weights(node)) return graph_.add_like(node, operands);

    const Value bias = node.operands().size() > 2 ? image(node.operand(2)) : Value{};
    if (is_activation(node.operand(1))) {
      operands.push_back(read_as(node.operand(1), Precision::Int8));
      if (bias) operands.push_back(bias);
      return graph_.add_like(node, operands);
    }
    const Weights& weights = calibration_.weights.at(node.operand(1).id());
    operands.push_back(aten::dequantize(
        graph_.add(ir::kConstant, {},
                   {{"value", weights.integers}, {"quantization", *weights.type.quantization}})));
    if (bias) operands.push_back(graph_.constant(corrected_bias(lower::evaluate(bias), weights)));
    return graph_.add_like(node, operands);
  }

  const Calibration& calibration_;
  const Activations& activations_;
  const Operations& operations_;
  const Plan& plan_;
  ir::Graph graph_;
  Values stored_;
  std::map<std::pair<std::size_t, std::size_t>, ir::Type> slot_types_;  // By construct and slot.
  // The rest are by node id.
  Values images_;     // What other operations read.
  Values unrounded_;  // The same before it is stored.
  Values links_;      // What the rest of its chain reads.
  std::vector<bool> is_float_;
};

}  // namespace

Quantized insert_quantization(const Calibration& calibration, const Plan& plan) {
  return Inserter(calibration, plan).run();
}

}  // namespace paddock::quantize
