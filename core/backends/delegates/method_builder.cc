#include "core/backends/delegates/method_builder.h"

#include <cmath>
#include <set>
#include <utility>

#include "core/formats/pte/scalar_type.h"
#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/support/unique_names.h"

namespace paddock::delegates {
namespace {

using ir::Value;
using memory::Role;

constexpr std::monostate kNone;
constexpr portable::Operand kSource{0};

}  // namespace

Layout Layout::contiguous(ir::Shape shape) {
  ir::Ints order = ir::identity_permutation(std::ssize(shape));
  return {std::move(shape), std::move(order)};
}

Layout Layout::of(const TensorSpec& spec) {
  return spec.dim_order.empty() ? contiguous(spec.type.shape)
                                : Layout{spec.type.shape, spec.dim_order};
}

TensorId MethodBuilder::add(Slot slot) {
  values_.push_back(method_.add(kNone));
  if (slot.role == Role::Input) method_.inputs.push_back(values_.back());
  viewed_.push_back(static_cast<TensorId>(slots_.size()));
  slots_.push_back(std::move(slot));
  return viewed_.back();
}

TensorId MethodBuilder::add_like(TensorId source, ir::Dtype dtype, Layout layout) {
  return add({slots_[source].name, slots_[source].origin, dtype, std::move(layout)});
}

// The stock kernels round halves to even. Adding just under a half and truncating rounds them away
// from zero, and is exact for every float. Other overloads of div may multiply by a reciprocal.
TensorId MethodBuilder::rounded_quotient(TensorId source, double divisor) {
  const auto step = [&](const portable::KernelCall& kernel, const std::vector<TensorId>& operands) {
    const TensorId result = add_like(source, ir::Dtype::Float32, slots_[source].layout);
    call_kernel("QUANTIZE", kernel, operands, result);
    return result;
  };
  const double under_half = std::nextafter(0.5F, 0.0F);
  const TensorId quotient =
      step({"aten::div", "Scalar_mode_out", {kSource, divisor, kNone}}, {source});
  const TensorId sign = step({"aten::sign", "out", {kSource}}, {quotient});
  const TensorId moved =
      step({"aten::add", "out", {kSource, portable::Operand{1}, under_half}}, {quotient, sign});
  return step({"aten::trunc", "out", {kSource}}, {moved});
}

TensorId MethodBuilder::convert(TensorId source, ir::Value node) {
  const TensorId result =
      add({node.origin().node, node.origin(), node.dtype(), slots_[source].layout});
  if (node.is(boundary::kCast)) {
    copy_to(source, result, "CAST");
    return result;
  }
  boundary::Quantize q = boundary::quantize_attributes(node);
  if (q.divides) source = rounded_quotient(source, std::exchange(q.scale, 1));
  const std::int64_t scalar_type{pte::scalar_type_of(q.dtype)};
  std::vector<portable::Argument> arguments = {kSource, q.scale, q.zero_point,
                                               q.min,   q.max,   scalar_type};
  const bool quantizes = node.is(boundary::kQuantize);
  if (!quantizes) arguments.emplace_back(kNone);
  const char* kernel = quantizes ? "quantized_decomposed::quantize_per_tensor"
                                 : "quantized_decomposed::dequantize_per_tensor";
  call_kernel(tosa::operator_name(node), {kernel, "out", std::move(arguments)}, {source}, result);
  return result;
}

TensorId MethodBuilder::call(ir::Value node, std::vector<TensorId> operands) {
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = relabel(operands[i], Layout::contiguous(node.operand(i).shape()));
  }
  const TensorId result =
      add({node.origin().node, node.origin(), node.dtype(), Layout::contiguous(node.shape())});
  if (node.is(tosa::kReshape)) {
    call_kernel("RESHAPE", {"aten::view_copy", "out", {kSource, node.shape()}, {}, true}, operands,
                result);
  } else {
    const portable::KernelCall kernel = portable::kernel_call(node);
    call_kernel(kernel.name + "." + kernel.overload, kernel, operands, result);
  }
  return result;
}

TensorId MethodBuilder::copy(TensorId source) {
  const TensorId result = add_like(source, slots_[source].dtype, slots_[source].layout);
  copy_to(source, result);
  return result;
}

// No portable kernel copies bytes between dim orders, and permute_copy takes only one.
TensorId MethodBuilder::relabel(TensorId source, const Layout& layout) {
  const Slot from = slots_[source];
  if (from.layout == layout) return source;
  const auto reordered = [&](TensorId tensor, const Layout& wanted) {
    if (slots_[tensor].layout == wanted) return tensor;
    const TensorId result = add_like(tensor, from.dtype, wanted);
    copy_to(tensor, result);
    return result;
  };
  const TensorId plain = reordered(source, Layout::contiguous(from.layout.shape));
  const TensorId permuted = add_like(source, from.dtype, Layout::contiguous(layout.shape));
  const ir::Ints axes =
      ir::permuted(from.layout.dim_order, ir::inverse_permutation(layout.dim_order));
  call_kernel("TRANSPOSE", {"aten::permute_copy", "out", {kSource, axes}}, {plain}, permuted);
  return reordered(permuted, layout);
}

void MethodBuilder::write_state(TensorId source, TensorId state) {
  const Layout layout = slots_[state].layout;
  copy_to(relabel(source, layout), state);
}

void MethodBuilder::add_output(TensorId source, const std::string& name) {
  const TensorId output = slots_[source].role == Role::Intermediate ? source : copy(source);
  slots_[output].role = Role::Output;
  slots_[output].name = name;
  method_.outputs.push_back(values_[output]);
}

void MethodBuilder::copy_to(TensorId source, TensorId result, std::string op) {
  const Slot& to = slots_[result];
  const bool same_order = slots_[source].layout == to.layout;
  call_kernel(
      std::move(op),
      {.name = "dim_order_ops::_to_dim_order_copy",
       .overload = "out",
       .arguments = {kSource, false, same_order ? portable::Argument() : to.layout.dim_order},
       .copies_bytes = same_order && slots_[source].dtype == to.dtype},
      {source}, result);
}

pte::ValueId MethodBuilder::add_argument(const portable::Argument& argument,
                                         const std::vector<TensorId>& operands) {
  return std::visit(
      [&]<typename Kind>(const Kind& value) {
        if constexpr (std::is_same_v<Kind, portable::Operand>) {
          return values_[operands.at(value.index)];
        } else if constexpr (std::is_same_v<Kind, portable::AllOperands>) {
          pte::TensorList list;
          for (const TensorId operand : operands) list.items.push_back(values_[operand]);
          return method_.add(std::move(list));
        } else {
          return method_.add(value);
        }
      },
      argument);
}

void MethodBuilder::call_kernel(std::string op, const portable::KernelCall& kernel,
                                const std::vector<TensorId>& operands, TensorId result) {
  memory::Step step{.op = op, .writes = {{result}}};
  for (const TensorId operand : operands) step.reads.push_back({operand});
  if (kernel.copies_bytes) {
    step.copy = memory::Copy::View;
    viewed_[result] = viewed_[operands.front()];
  }

  pte::KernelCall call{kernel.name, kernel.overload};
  for (const portable::Argument& argument : kernel.arguments) {
    call.arguments.push_back(add_argument(argument, operands));
  }
  // The results come as arguments, and once more as what is returned.
  if (const auto& type = kernel.discarded) {
    const TensorId unread = add_like(result, type->dtype, Layout::contiguous(type->shape));
    slots_[unread].role = Role::Scratch;
    step.writes.push_back({unread});
    pte::TensorList both{{values_[result], values_[unread]}};
    if (kernel.discards_first) std::swap(both.items[0], both.items[1]);
    call.arguments.insert(call.arguments.end(), {both.items[0], both.items[1], method_.add(both)});
  } else {
    call.arguments.insert(call.arguments.end(), 2, values_[result]);
  }
  const Slot& slot = slots_[result];
  StepLayers layers = StepLayers::of({slot.name, std::move(op), "portable", slot.origin}, step);
  add_call(std::move(step), std::move(call), std::move(layers));
}

void MethodBuilder::call_delegate(pte::Delegate delegate, StepLayers layers,
                                  const std::vector<TensorId>& inputs,
                                  const std::vector<TensorId>& outputs) {
  memory::Step step{.op = "DELEGATE"};
  pte::DelegateCall call{std::move(delegate)};
  for (const TensorId input : inputs) {
    step.reads.push_back({input});
    call.arguments.push_back(values_[input]);
  }
  for (const TensorId output : outputs) {
    step.writes.push_back({output});
    call.arguments.push_back(values_[output]);
  }
  add_call(std::move(step), std::move(call), std::move(layers));
}

void MethodBuilder::add_call(memory::Step step, pte::Instruction instruction, StepLayers layers) {
  for (Layer& layer : layers.layers) layer.runs = runs_;
  calls_.push_back({std::move(step), std::move(instruction), std::move(layers)});
}

// To the planner a tensor has one writer, and a fence may overwrite what it reads.
void MethodBuilder::make_overwrite(TensorId target) {
  Call& call = calls_.back();
  call.step.writes.clear();
  call.step.reads.push_back({target});
  call.layers.reads.push_back({target});
  make_fence();
}

void MethodBuilder::overwrite(std::string op, const portable::KernelCall& kernel,
                              const std::vector<TensorId>& operands, TensorId target) {
  call_kernel(std::move(op), kernel, operands, target);
  make_overwrite(target);
}

// Unlike the kernels with an `out`, this one leaves the other rows alone.
void MethodBuilder::write_row(TensorId row, TensorId index, TensorId rows) {
  ir::Shape shape = slots_[rows].layout.shape;
  shape[0] = 1;
  const TensorId one = add_like(rows, slots_[rows].dtype, Layout::contiguous(shape));
  call_kernel("RESHAPE", {"aten::view_copy", "out", {kSource, shape}, {}, true}, {row}, one);

  const pte::ValueId indices = method_.add(pte::TensorList{{values_[index]}, true});
  pte::KernelCall call{"aten::index_put_", ""};
  call.arguments = {values_[rows], indices, values_[one], method_.add(false), values_[rows]};
  memory::Step step{.op = "COLLECT", .reads = {{one}, {index}}, .writes = {{rows}}};
  StepLayers layers =
      StepLayers::of({slots_[rows].name, step.op, "portable", slots_[rows].origin}, step);
  add_call(std::move(step), std::move(call), std::move(layers));
  make_overwrite(rows);
}

CallId MethodBuilder::jump(std::string op, const ir::Origin& origin,
                           std::optional<TensorId> unless) {
  memory::Step step{.op = op, .is_fence = true};
  if (unless) step.reads.push_back({*unless});
  StepLayers layers = StepLayers::of({origin.node, std::move(op), "portable", origin}, step);
  add_call(std::move(step), pte::JumpUnless{unless ? values_[*unless] : method_.add(false)},
           std::move(layers));
  return next_call() - 1;
}

// A jump back reads all that the calls which it repeats take from before them, so that this lasts.
void MethodBuilder::set_destination(CallId jump, CallId destination) {
  std::get<pte::JumpUnless>(calls_[jump].instruction).destination =
      static_cast<std::int32_t>(destination);
  std::set<TensorId> needed;
  for (CallId id = jump + 1; id-- > destination;) {
    for (const memory::Access& write : calls_[id].step.writes) needed.erase(write.tensor);
    for (const memory::Access& read : calls_[id].step.reads) needed.insert(read.tensor);
  }
  for (const TensorId tensor : needed) calls_[jump].step.reads.push_back({tensor, 0});
}

memory::Workload MethodBuilder::workload() const {
  memory::Workload workload;
  for (const Call& call : calls_) workload.steps.push_back(call.step);
  UniqueNames names;
  for (const Slot& slot : slots_) {
    const ir::Type type{slot.dtype, slot.layout.shape};
    workload.tensors.push_back({.name = names.claim(slot.name.empty() ? "tensor" : slot.name),
                                .origin = slot.origin,
                                .size_bytes = static_cast<std::uint64_t>(type.size_bytes()),
                                .role = slot.role,
                                .alignment = static_cast<std::uint32_t>(ir::size_of(slot.dtype))});
  }
  return workload;
}

// A plan counts calls and a report counts layers, of which a delegate has many.
Program MethodBuilder::describe(const memory::Plan& plan) const {
  std::vector<StepLayers> steps;
  steps.reserve(calls_.size());
  std::set<TensorId> counted;
  for (const Call& call : calls_) {
    StepLayers& step = steps.emplace_back(call.layers);
    for (const auto [tensor, layer] : step.reads) {
      const std::optional<ir::Tensor>& data = slots_[tensor].data;
      if (!data || !counted.insert(tensor).second) continue;
      step.layers[layer].constant_bytes += data->bytes().size();
    }
  }
  Program program{.layers = link_layers(std::move(steps), plan.order), .memory = plan.map};
  UniqueNames names;
  for (Layer& layer : program.layers) {
    layer.name = names.claim(layer.name.empty() ? layer.op : layer.name);
  }

  std::set<std::string> kernels;
  std::vector<std::uint32_t> starts = {0};
  for (const memory::StepId step : plan.order) {
    if (const auto* call = std::get_if<pte::KernelCall>(&calls_[step].instruction)) {
      kernels.insert(call->overload.empty() ? call->name : call->name + "." + call->overload);
    }
    starts.push_back(starts.back() + static_cast<std::uint32_t>(calls_[step].layers.layers.size()));
  }
  program.kernels.assign(kernels.begin(), kernels.end());
  if (program.layers.empty()) return program;
  for (memory::BufferUse& buffer : program.memory.buffers) {
    buffer.first_step = starts.at(buffer.first_step);
    buffer.last_step = starts.at(buffer.last_step + 1) - 1;
  }
  return program;
}

// The planner moves calls and leaves some out, but a fence stays.
void MethodBuilder::list_instructions(const std::vector<CallId>& order) {
  std::vector<std::int32_t> ends(calls_.size());
  for (std::int32_t position = 0; const CallId id : order) ends[id] = ++position;
  for (const CallId id : order) {
    pte::Instruction& instruction = calls_[id].instruction;
    if (auto* jump = std::get_if<pte::JumpUnless>(&instruction))
      jump->destination = ends[jump->destination - 1];
    method_.instructions.push_back(std::move(instruction));
  }
}

Program MethodBuilder::finish(const std::vector<Region>& regions,
                              const memory::Options& options) && {
  const memory::Plan plan = memory::plan_closest(workload(), regions, options);
  Program program = describe(plan);
  for (TensorId id = 0; id < slots_.size(); ++id) {
    const Slot& slot = slots_[id];
    pte::Tensor tensor{slot.dtype, slot.layout.shape, slot.layout.dim_order, plan.addresses[id]};
    if (slot.data) tensor.data.emplace(slot.data->bytes().begin(), slot.data->bytes().end());
    method_.values[values_[id]] = std::move(tensor);
  }
  list_instructions(plan.order);
  method_.memory_sizes = pte::memory_sizes(plan.map);

  std::vector<pte::Method> methods;
  methods.push_back(std::move(method_));
  program.pte = pte::write_program(methods);
  return program;
}

}  // namespace paddock::delegates
