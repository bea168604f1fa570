#include "core/frontends/onnx/settings.h"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "core/ir/control/ops.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/transforms/lower/constants.h"

namespace paddock::onnx {
namespace {

constexpr std::int64_t kMaxSettingElements = 2 * ir::kMaxRank;

// The inputs on which `x` depends. Nothing if it is too long a formula to be a setting.
std::optional<ir::Values> inputs_behind(ir::Value x) {
  constexpr std::size_t kMaxVisits = 1024;
  ir::Values inputs;
  std::unordered_set<std::size_t> seen;
  for (ir::Values pending{x}; !pending.empty();) {
    const ir::Value next = pending.back();
    pending.pop_back();
    if (!seen.insert(next.id()).second) continue;
    if (seen.size() > kMaxVisits || control::is_control(next)) return std::nullopt;
    if (next.is(ir::kInput)) inputs.push_back(next);
    pending.insert(pending.end(), next.operands().begin(), next.operands().end());
  }
  return inputs;
}

}  // namespace

Settings::Settings(const ir::Graph& graph, std::vector<const Array*> arrays,
                   std::vector<bool> is_state)
    : graph_(graph), arrays_(std::move(arrays)), is_state_(std::move(is_state)) {}

std::size_t Settings::position_of(ir::Value input) const {
  return std::ranges::find(graph_.inputs(), input, &ir::Port::value) - graph_.inputs().begin();
}

bool Settings::can_fix(ir::Value x, bool may_be_any_input) const {
  const std::optional<ir::Values> inputs = inputs_behind(x);
  const auto is_setting = [&](ir::Value input) {
    const bool is_itself = input == x || (x.is(aten::kToCopy) && input == x.operand(0));
    const bool is_wide_integer = is_integer(input.dtype()) && size_of(input.dtype()) >= 4;
    return input.type().elements() <= kMaxSettingElements && !is_state_.at(position_of(input)) &&
           (is_wide_integer || (may_be_any_input && is_itself));
  };
  return inputs && std::ranges::all_of(*inputs, is_setting);
}

bool Settings::is_alike_in_all_calls(ir::Value x) const {
  const auto is_alike = [&](ir::Value input) {
    const Array* array = arrays_.at(position_of(input));
    if (array == nullptr) return false;
    const std::vector<double> all = array->whole().reals();
    const std::int64_t period = std::min(input.type().elements(), std::ssize(all));
    return std::equal(all.begin() + period, all.end(), all.begin());
  };
  return can_fix(x, false) && std::ranges::all_of(*inputs_behind(x), is_alike);
}

std::optional<ir::Tensor> Settings::value_of(ir::Value x) {
  if (const ir::Tensor* data = x.constant()) return *data;
  if (!can_fix(x, true)) return std::nullopt;
  return lower::evaluate(x, [&](ir::Value node) {
    return node.is(ir::kInput) ? std::optional(first_call_of(node)) : std::nullopt;
  });
}

ir::Tensor Settings::first_call_of(ir::Value input) {
  const std::string& name = graph_.inputs().at(position_of(input)).name;
  const Array* array = arrays_.at(position_of(input));
  if (array == nullptr) {
    throw unsupported("the input {} must be known when compiling", name)
        .remedy(fmt::format("Give its value with {}, or make it an initializer.",
                            option_ref("input", "FILE.npz")));
  }
  ir::Tensor data = array->part(0, input.shape()).converted(input.dtype());
  const std::string numbers = fmt::format("{}", fmt::join(data.reals(), ", "));
  const std::string note = fmt::format(
      "The program is compiled for {} = {}, as in the first call, and is wrong for other values.",
      name, numbers);
  if (std::ranges::count(notes_, note) != 0) return data;
  notes_.push_back(note);
  const ir::Dtype dtype = is_float(input.dtype()) ? ir::Dtype::Float32 : ir::Dtype::Int32;
  assumptions_.push_back(
      {aten::eq(aten::cast(input, dtype), input.graph().constant(data.converted(dtype))),
       fmt::format("{} is not {}, for which the program is compiled", name, numbers)});
  return data;
}

}  // namespace paddock::onnx
