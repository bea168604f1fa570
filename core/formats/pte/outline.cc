#include "core/formats/pte/outline.h"

#include <algorithm>

#include "core/formats/pte/file.h"
#include "core/formats/pte/scalar_type.h"

namespace paddock::pte {
namespace {

std::vector<TensorSpec> specs_of(const fb::Method& method,
                                 const flatbuffers::Vector<std::int32_t>* values,
                                 std::string_view role) {
  std::vector<TensorSpec> specs;
  for (const std::int32_t value : items(values)) {
    TensorSpec spec{.name = fmt::format("{}_{}", role, specs.size())};
    const fb::Tensor* tensor = item(method.values(), value, "value")->content_as_Tensor();
    if (tensor == nullptr) throw unsupported("{} of the .pte is not a tensor", spec.name);
    const std::optional<ir::Dtype> dtype = dtype_of(tensor->scalar_type());
    if (!dtype) {
      throw unsupported("{} has the unknown scalar type {}", spec.name, int{tensor->scalar_type()});
    }
    spec.type = {.dtype = *dtype,
                 .shape = {items(tensor->sizes()).begin(), items(tensor->sizes()).end()}};
    spec.dim_order.assign(items(tensor->dim_order()).begin(), items(tensor->dim_order()).end());
    if (spec.dim_order.size() != spec.type.shape.size() || !ir::is_permutation(spec.dim_order)) {
      throw damaged("{} has the dim order {}", spec.name, ir::to_string(spec.dim_order));
    }
    ir::element_count(spec.type.shape);  // Refuses an absurd shape.
    specs.push_back(std::move(spec));
  }
  return specs;
}

// For values that specs_of has accepted.
bool is_any_unplanned(const fb::Method& method, const flatbuffers::Vector<std::int32_t>* values) {
  return std::any_of(items(values).begin(), items(values).end(), [&](std::int32_t value) {
    const fb::Tensor& tensor = *item(method.values(), value, "value")->content_as_Tensor();
    const auto& sizes = items(tensor.sizes());
    return tensor.allocation() == nullptr && tensor.data_index() == 0 &&
           std::count(sizes.begin(), sizes.end(), 0) == 0;
  });
}

}  // namespace

bool is_pte_file(ByteView file) {
  return file.size() >= Header::kPosition && fb::ProgramBufferHasIdentifier(file.data());
}

Outline read_outline(ByteView file) {
  const File verified(file);
  const fb::Method& method = *item(verified.program().methods(), 0, "method");
  Outline outline{.signature = {specs_of(method, method.inputs(), "input"),
                                specs_of(method, method.outputs(), "output")}};
  for (const fb::Chain* chain : items(method.chains())) {
    for (const fb::Instruction* instruction : items(chain->instructions())) {
      if (instruction->action_type() == fb::Action::DelegateCall) ++outline.delegate_calls;
    }
  }
  outline.has_unplanned_edges =
      is_any_unplanned(method, method.inputs()) || is_any_unplanned(method, method.outputs());
  for (const fb::Delegate* delegate : items(method.delegates())) {
    for (const fb::CompileSpec* spec : items(delegate->compile_specs())) {
      if (text(spec->key()) != "compile_flags") continue;
      outline.compile_flags.emplace_back(items(spec->value()).begin(), items(spec->value()).end());
    }
  }
  for (const fb::Method* each : items(verified.program().methods()))
    outline.methods.emplace_back(text(each->name()));
  return outline;
}

}  // namespace paddock::pte
