#include "core/runner/portable_call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/formats/pte/scalar_type.h"
#include "core/ir/rewrite.h"
#include "core/ir/tosa/ops.h"
#include "core/runner/int64_calls.h"
#include "core/runner/schemas.h"
#include "core/support/error.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/simplify/simplify.h"

namespace paddock::runner {
namespace {

using aten::Object;
using pte::ValueId;

// As schemas.h has it: aten::add and out make add.out.
std::string dotted_name(const pte::KernelCall& call) {
  std::string name = call.name.starts_with("aten::") ? call.name.substr(6) : call.name;
  if (const std::size_t colons = name.find("::"); colons != std::string::npos)
    name.replace(colons, 2, ".");
  return call.overload.empty() ? name : name + "." + call.overload;
}

void append_tensors(const pte::Method& method, ValueId id, std::vector<ValueId>& tensors) {
  if (const auto* list = std::get_if<pte::TensorList>(&method.values.at(id))) {
    tensors.insert(tensors.end(), list->items.begin(), list->items.end());
  } else {
    tensors.push_back(id);
  }
}

// The last argument repeats what the kernel returns. One that works in place has no other result.
std::vector<ValueId> results_of(const pte::Method& method, const pte::KernelCall& call,
                                std::size_t parameters) {
  if (call.arguments.size() <= parameters) throw bad_input("the call has too few arguments");
  if (call.name.ends_with('_')) return {call.arguments.front()};
  std::vector<ValueId> results;
  for (std::size_t i = parameters; i < std::max(call.arguments.size() - 1, parameters + 1); ++i)
    append_tensors(method, call.arguments[i], results);
  return results;
}

// A decomposition widens all of a narrow operand, whereas the kernel touches only what it takes.
ir::Value gather_before_widening(ir::Value node, const ir::Uses& /*uses*/) {
  ir::Value source = node.operand(0);
  while (source.is(tosa::kReshape)) source = source.operand(0);
  if (!source.is(tosa::kCast) || !is_integer(source.operand(0).dtype())) return {};
  ir::Graph& graph = node.graph();
  const ir::Value narrow = tosa::reshape(source.operand(0), node.operand(0).shape());
  return graph.add_like(source, {graph.add_like(node, {narrow, node.operand(1)})});
}

const std::array kAsKernelsWork{
    ir::Rewrite{"a gather and a cast commute", &tosa::kGather, gather_before_widening}};

class CallBuilder {
 public:
  explicit CallBuilder(const pte::Method& method) : method_(method) {}

  PortableCall build(const pte::KernelCall& call, const std::set<ValueId>& read) && {
    takes_all_operands_ = is_int64_arithmetic(method_, call);
    const std::string name = dotted_name(call);
    const auto parameters = parameters_of(name);
    const std::string target = "torch.ops." + name + (call.overload.empty() ? ".default" : "");
    const std::optional<aten::Resolution> op = aten::find_operator(target);
    if (!parameters || !op) {
      throw unsupported("the emulator has no such kernel")
          .remedy("Run the program on an FVP or a board.");
    }
    const std::vector<ValueId> results = results_of(method_, call, parameters->size());
    std::vector<aten::Call::Argument> arguments;
    for (std::size_t i = 0; i < parameters->size(); ++i)
      arguments.push_back({(*parameters)[i], argument((*parameters)[i], call.arguments[i])});

    const auto is_read = [&](ValueId result) { return read.contains(result); };
    aten::Call::Facts facts{
        .result_dtype = tensor_at(results.at(0)).dtype,
        .uses_later_results = std::any_of(results.begin() + 1, results.end(), is_read)};
    if (const auto* self = std::get_if<pte::Tensor>(&method_.values.at(call.arguments.front())))
      facts.self_dtype = self->dtype;
    std::vector<aten::Assumption> unchecked;
    aten::Call decomposed(result_.graph, std::move(arguments), facts, unchecked);
    const Object computed = op->decompose(decomposed);
    decomposed.require_all_read();

    const auto* list = computed.as<Object::List>();
    const Object::List values = list != nullptr ? *list : Object::List{computed};
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (i > 0 && !is_read(results[i])) continue;
      if (i >= values.size() || values[i].as<ir::Value>() == nullptr)
        throw unsupported("the emulator does not compute its result {}", i);
      add_output(results[i], *values[i].as<ir::Value>());
    }
    result_.graph =
        simplify(ir::rewrite(lower::to_tosa(fold::fold(result_.graph)), kAsKernelsWork));
    return std::move(result_);
  }

 private:
  const pte::Tensor& tensor_at(ValueId id) const {
    const auto* tensor = std::get_if<pte::Tensor>(&method_.values.at(id));
    if (tensor == nullptr) throw bad_input("value {} is not a tensor", id);
    return *tensor;
  }

  Object argument(std::string_view parameter, ValueId id) {
    const auto convert = [&]<typename T>(const T& value) -> Object {
      if constexpr (std::is_same_v<T, pte::Tensor>) {
        return add_operand(id, value);
      } else if constexpr (std::is_same_v<T, pte::TensorList>) {
        Object::List items;
        for (const ValueId item : value.items)
          items.push_back(item < 0 ? Object() : add_operand(item, tensor_at(item)));
        return items;
      } else if constexpr (std::is_same_v<T, ir::Ints> || std::is_same_v<T, std::vector<double>>) {
        return Object::List(value.begin(), value.end());
      } else if constexpr (std::is_same_v<T, std::monostate>) {
        return {};
      } else {
        return value;
      }
    };
    Object object = std::visit(convert, method_.values.at(id));
    const auto* number = object.as<std::int64_t>();
    if (number == nullptr || !parameter.ends_with("dtype")) return object;
    const std::optional<ir::Dtype> dtype = pte::dtype_of(static_cast<std::int8_t>(*number));
    if (!dtype) throw unsupported("the scalar type {} is unknown", *number);
    return *dtype;
  }

  // The first operand is an input even if it is constant, since the kernel does its work anyway.
  ir::Value add_operand(ValueId id, const pte::Tensor& tensor) {
    const ir::Type type = tensor.memory_type();
    const bool is_constant =
        !takes_all_operands_ && tensor.data && !tensor.address && !result_.inputs.empty();
    ir::Value value;
    if (is_constant || type.elements() == 0) {
      const ir::Tensor data(type.dtype, type.shape, tensor.data.value_or(Bytes()));
      value = result_.graph.constant(
          aten::only_for_io(type.dtype) ? data.converted(aten::working_dtype(type.dtype)) : data);
    } else {
      result_.inputs.push_back(id);
      value = result_.graph.add_input("operand", type);
      if (aten::only_for_io(type.dtype)) value = aten::widen(value);
    }
    return aten::permute(value, ir::inverse_permutation(tensor.dim_order));
  }

  void add_output(ValueId id, ir::Value value) {
    const pte::Tensor& tensor = tensor_at(id);
    if (value.shape() != tensor.shape) {
      throw bad_input("its result has the shape {}, but the program has room for {}",
                      ir::to_string(value.shape()), ir::to_string(tensor.shape));
    }
    if (value.type().elements() == 0) return;
    value = aten::retype(value, {});
    if (value.dtype() != tensor.dtype)
      value = aten::cast(aten::widen(value), aten::working_dtype(tensor.dtype));
    result_.graph.add_output("result",
                             aten::cast(aten::permute(value, tensor.dim_order), tensor.dtype));
    result_.outputs.push_back(id);
  }

  const pte::Method& method_;
  bool takes_all_operands_ = false;  // Its constants may be beyond int32.
  PortableCall result_;
};

}  // namespace

std::set<ValueId> values_read_in(const pte::Method& method) {
  std::vector<ValueId> read = method.outputs;
  for (const pte::Instruction& instruction : method.instructions) {
    if (const auto* call = std::get_if<pte::KernelCall>(&instruction)) {
      const auto parameters = parameters_of(dotted_name(*call));
      const std::size_t count =
          std::min(call->arguments.size(), parameters ? parameters->size() : SIZE_MAX);
      for (std::size_t i = 0; i < count; ++i) append_tensors(method, call->arguments[i], read);
    } else if (const auto* delegate = std::get_if<pte::DelegateCall>(&instruction)) {
      read.insert(read.end(), delegate->arguments.begin(), delegate->arguments.end());
    } else if (const auto* move = std::get_if<pte::MoveValue>(&instruction)) {
      read.push_back(move->source);
    } else {
      read.push_back(std::get<pte::JumpUnless>(instruction).condition);
    }
  }
  return {read.begin(), read.end()};
}

PortableCall lower_call(const pte::Method& method, const pte::KernelCall& call,
                        const std::set<ValueId>& read) {
  try {
    return CallBuilder(method).build(call, read);
  } catch (Error& error) {
    throw std::move(error).blame_input();
  } catch (const std::out_of_range&) {
    throw bad_input("the call lacks an argument, or has one of the wrong rank");
  }
}

}  // namespace paddock::runner
