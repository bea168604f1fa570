#include "core/frontends/onnx/interpreter.h"

#include <algorithm>

#include "core/frontends/assumptions.h"
#include "core/frontends/onnx/lengths.h"
#include "core/frontends/onnx/subgraphs.h"
#include "core/transforms/decompose/exact.h"
#include "core/transforms/lower/constants.h"

namespace paddock::onnx {
namespace {

constexpr std::size_t kMaxNodes = 200'000;
constexpr std::size_t kMaxCoreNodes = 2'000'000;
constexpr int kMaxDepth = 32;
// Larger constant expressions are left to the folding stage, which weighs what they cost.
constexpr std::int64_t kMaxFoldedElements = 4096;

Error unknown_operator() {
  return unsupported("the operator is not supported")
      .remedy(
          "Export the model with operators from docs/operators.md, or cut the others off with "
          "onnx.utils.extract_model and compute them outside it.");
}

Attributes resolved(const Attributes& attributes, const Attributes* arguments) {
  Attributes result;
  for (const auto& [name, value] : attributes) {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (reference == nullptr) {
      result.emplace(name, value);
    } else if (arguments != nullptr && arguments->contains(reference->name)) {
      result.emplace(name, arguments->at(reference->name));
    }
  }
  return result;
}

Scope scope_inside(const Scope& scope, const ir::Origin& caller, std::int64_t opset) {
  if (scope.depth == kMaxDepth)
    throw bad_input("functions and subgraphs nest more than {} deep", kMaxDepth);
  return {.opset = opset,
          .path = scope.path.empty() ? caller.node : scope.path + "/" + caller.node,
          .depth = scope.depth + 1};
}

template <typename Kind>
bool holds_any(const std::vector<Binding>& bindings) {
  return std::ranges::any_of(
      bindings, [](const Binding& binding) { return std::holds_alternative<Kind>(binding); });
}

// Returns the type of the codes, if the input has them.
std::optional<ir::Type> dequantize_for_moving(Binding& input) {
  auto* operand = std::get_if<Operand>(&input);
  if (operand == nullptr || !operand->is_coded()) return std::nullopt;
  *operand = {as_reals(operand->value), Element::Float32, false, operand->length};
  return operand->value.operand(0).type();
}

void require_no_empty_operand(Value result) {
  const auto is_empty = [](Value x) { return x.type().elements() == 0; };
  for (const Value node : ir::ancestors({&result, 1})) {
    if (!is_empty(node) && std::ranges::any_of(node.operands(), is_empty))
      throw unsupported("an empty tensor has an effect here");
  }
}

bool has_int32_limit(const ir::Tensor& data) {
  return std::ranges::any_of(data.ints(),
                             [](std::int64_t x) { return x == INT32_MIN || x == INT32_MAX; });
}

// What holds for the results of every operator.
class Finisher {
 public:
  Finisher(Node& node, Role role, const std::vector<Binding>& inputs)
      : node_(node), role_(role), first_new_node_(node.graph().size()) {
    for (const Binding& input : inputs) {
      const auto* operand = std::get_if<Operand>(&input);
      if (operand == nullptr) continue;
      if (&input == inputs.data()) element_ = operand->element;
      largest_input_ = std::max(largest_input_, operand->value.type().elements());
    }
  }

  void finish(Operand& result) {
    if (result.element == Element::Undefined)
      result.element = result.value.dtype() == Dtype::Bool ? Element::Bool : element_;
    const bool is_wide = !result.is_coded();
    ensure(is_wide ? result.value.dtype() == working_dtype_of(result.element)
                   : coding_of(result.element).has_value(),
           "the operator does not take tensors of {}", element_name(result.element));
    if (node_.has_read_saturated() && role_ == Role::Computes)
      throw unsupported("an int64 constant is beyond int32, in which integers are computed");
    if (is_wide && role_ != Role::Moves) keep_in_range(result);
    result.value = folded(result.value);
    if (node_.has_read_saturated() && result.element == Element::Int64)
      result.is_saturated =
          !result.value.is(ir::kConstant) || has_int32_limit(*result.value.constant());
  }

 private:
  void keep_in_range(Operand& result) {
    const std::optional<Dtype> dtype = dtype_of(result.element);
    if (!dtype) throw unsupported("tensors of {} can only be moved", element_name(result.element));
    result.value = wrap_to(result.value, *dtype);
    if (dtype != Dtype::Int64) return;
    for (const Value fits : int32_range_checks(result.value, first_new_node_))
      node_.assume(fits, "an int64 result is beyond int32, in which it is computed");
  }

  // Shape arithmetic becomes constants at once. Weights stay quantized.
  Value folded(Value x) const {
    const std::int64_t elements = x.type().elements();
    if (elements == 0) return x.graph().constant({x.dtype(), x.shape(), {}});
    if (node_.has_read_empty()) require_no_empty_operand(x);
    if (x.is(ir::kConstant) || !lower::is_constant_expression(x)) return x;
    if (elements > largest_input_) table_size(x.shape());
    if (std::max(elements, largest_input_) > kMaxFoldedElements || is_quantized_weight(x)) return x;
    return retype(x.graph().constant(lower::evaluate(sharpened(x))), x.type());
  }

  static bool is_quantized_weight(Value x) {
    return is_float(x.dtype()) && std::ranges::any_of(ir::ancestors({&x, 1}), [](Value node) {
             return node.is(kDequantize);
           });
  }

  Node& node_;
  Role role_;
  std::size_t first_new_node_;
  Element element_ = Element::Undefined;
  std::int64_t largest_input_ = 0;
};

}  // namespace

const Binding& Scope::lookup(const std::string& name) const {
  static const Binding kLeftOut;
  if (name.empty()) return kLeftOut;
  if (const auto found = names.find(name); found != names.end()) return found->second;
  if (outer == nullptr) throw bad_input("the graph uses {} before it defines it", name);
  return outer->lookup(name);
}

std::vector<Binding> Interpreter::run(const GraphDef& graph, Scope& scope) {
  for (const auto& [name, constant] : graph.initializers) {
    const ir::OriginScope origin(context_.graph, ir::Origin{name, scope.path});
    scope.names[name] = bind_constant(context_.graph, constant, name);
  }
  for (const NodeDef& node : graph.nodes) {
    const ir::Origin origin{node.name, scope.path};
    const ir::OriginScope origin_scope(context_.graph, origin);
    const std::size_t assumed_before = context_.assumptions.size();
    std::vector<Binding> results;
    try {
      results = execute(node, scope, origin);
    } catch (Error& error) {
      if (error.kind() != ErrorKind::Unsupported) {
        throw Error(ErrorKind::BadInput, fmt::format("{}: {}", node.op, error.cause()))
            .at(error.place())
            .at(to_string(origin))
            .remedy(error.advice());
      }
      refusals_.add(node.op, origin, error);
    }
    for (Assumption& assumption : std::span(context_.assumptions).subspan(assumed_before))
      assumption.otherwise += " at " + node.name;
    results.resize(node.outputs.size(), Unknown{});
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!node.outputs[i].empty()) scope.names[node.outputs[i]] = std::move(results[i]);
    }
  }
  std::vector<Binding> outputs;
  for (const PortDef& output : graph.outputs) outputs.push_back(scope.lookup(output.name));
  return outputs;
}

// Returns nothing if an input is unknown.
std::vector<Binding> Interpreter::execute(const NodeDef& node, const Scope& scope,
                                          const ir::Origin& origin) {
  if (++executed_ > kMaxNodes) throw bad_input("the model has more than {} nodes", kMaxNodes);
  if (context_.graph.size() > kMaxCoreNodes)
    throw bad_input("the model unrolls to more than {} operations", kMaxCoreNodes);
  std::vector<Binding> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(scope.lookup(name));
  Attributes attributes = resolved(node.attributes, scope.arguments);

  std::vector<Binding> results;
  const Import* op = find_import(node.op);
  const auto function = model_.functions.find(node.op);
  if (op == nullptr && function != model_.functions.end()) {
    results = inline_function(function->second, std::move(attributes), std::move(inputs),
                              scope_inside(scope, origin, function->second.opset));
  } else if (op == nullptr && !takes_subgraphs(node.op)) {
    throw unknown_operator();
  } else if (holds_any<Unknown>(inputs)) {
    // The operators of its subgraphs can still be looked up.
    for (const auto& [name, attribute] : attributes) {
      const auto* body = std::get_if<std::shared_ptr<const GraphDef>>(&attribute);
      if (body == nullptr) continue;
      run_subgraph(**body, std::vector<Binding>((*body)->inputs.size(), Unknown{}), scope, origin);
    }
    return {};
  } else if (op == nullptr) {
    Node caller(node, std::move(attributes), std::move(inputs), scope.opset, context_);
    const auto run_inside = [&](const GraphDef& graph, std::vector<Binding> arguments) {
      return run_subgraph(graph, std::move(arguments), scope, origin);
    };
    results = import_with_subgraphs(caller, {run_inside, refusals_});
    if (results.empty()) return {};
  } else {
    results = import(node, *op, std::move(attributes), std::move(inputs), scope.opset);
  }
  for (std::size_t i = results.size(); i < node.outputs.size(); ++i)
    results.emplace_back(Unusable{fmt::format("output {} of {} is not supported", i, node.op)});
  return results;
}

std::vector<Binding> Interpreter::inline_function(const FunctionDef& function,
                                                  Attributes attributes,
                                                  std::vector<Binding> inputs, Scope inner) {
  attributes.insert(function.defaults.begin(), function.defaults.end());
  inner.arguments = &attributes;
  inputs.resize(function.body.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inner.names[function.body.inputs[i].name] = std::move(inputs[i]);
  return run(function.body, inner);
}

std::vector<Binding> Interpreter::run_subgraph(const GraphDef& graph, std::vector<Binding> inputs,
                                               const Scope& scope, const ir::Origin& origin) {
  ensure(inputs.size() == graph.inputs.size(), "the subgraph takes other inputs");
  Scope inner = scope_inside(scope, origin, scope.opset);
  inner.outer = &scope;
  inner.arguments = scope.arguments;
  inner.path = scope.path;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inner.names[graph.inputs[i].name] = std::move(inputs[i]);
  return run(graph, inner);
}

std::vector<Binding> Interpreter::import(const NodeDef& definition, const Import& op,
                                         Attributes attributes, std::vector<Binding> inputs,
                                         std::int64_t opset) {
  const std::vector<Binding> given = inputs;
  const std::optional<ir::Type> codes =
      op.role == Role::Moves && !inputs.empty() ? dequantize_for_moving(inputs[0]) : std::nullopt;
  Node node(definition, std::move(attributes), std::move(inputs), opset, context_);
  Finisher finisher(node, op.role, given);
  std::vector<Binding> results;
  Length asked;
  try {
    asked = prepare_lengths(node);
    results = op.import(node).items;
  } catch (const std::out_of_range&) {
    throw bad_input("an input or an attribute has too few axes or values");
  }
  node.require_all_read();
  for (Binding& result : results) {
    auto* operand = std::get_if<Operand>(&result);
    if (operand == nullptr) continue;
    if (codes && is_float(operand->value.dtype()))
      *operand = {.value = quantize(operand->value, *codes), .length = operand->length};
    finisher.finish(*operand);
  }
  follow_lengths(node, asked, results);
  return results;
}

}  // namespace paddock::onnx
