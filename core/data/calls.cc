#include "core/data/calls.h"

#include <algorithm>
#include <cmath>

#include "core/data/seeded.h"
#include "core/eval/evaluator.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock {
namespace {

using ir::Dtype;
using ir::Tensor;

constexpr std::int64_t kMaxCalls = 1'000'000;

std::vector<const Array*> arrays_for(const std::vector<TensorSpec>& inputs, const Arrays& given) {
  if (inputs.empty()) throw bad_input("the model takes no inputs");
  std::vector<std::string> names;
  for (const TensorSpec& spec : inputs) names.push_back(spec.name);
  return match_inputs(given, names);
}

Dtype dtype_for(const TensorSpec& spec, const Array& array) {
  const Dtype wanted = spec.type.quantization ? Dtype::Float32 : spec.type.dtype;
  const Dtype given = array.type.dtype;
  if (spec.own_quantization && is_float(given)) return wanted;
  // Integers given for a quantized input would be quantized a second time.
  if (is_float(given) != is_float(wanted)) {
    throw bad_input("{} is {}, but the model takes {}", array.key, name_of(given), name_of(wanted))
        .remedy(fmt::format("Convert it with .astype(\"{}\").",
                            is_float(wanted) ? "float32" : name_of(wanted)));
  }
  return wanted;
}

// An array, and the input or output whose tensors it holds.
struct Column {
  Array array;
  TensorSpec spec;
  Dtype dtype;

  Tensor tensor_of(std::size_t call) const {
    Tensor part = array.part(call * spec.type.elements(), spec.type.shape);
    if (spec.own_quantization && is_float(part.dtype()))
      part = quantized_by_division(part, dtype, *spec.own_quantization);
    try {
      return part.converted(dtype).permuted(spec.dim_order);
    } catch (const Error& error) {
      throw bad_input("in {}, {}", array.key, error.cause());
    }
  }
};

UserCalls calls_of(Stacking stacking, std::vector<Column> columns) {
  return {stacking, [columns = std::move(columns)](std::size_t call) {
            std::vector<Tensor> tensors;
            for (const Column& column : columns) tensors.push_back(column.tensor_of(call));
            return tensors;
          }};
}

std::optional<std::string> broken_constraint(const ir::Graph& checks, const UserCalls& calls) {
  if (checks.outputs().empty()) return std::nullopt;
  eval::Evaluator evaluator(checks);
  for (std::size_t call = 0; call < calls.size(); ++call) {
    const std::vector<Tensor> results = evaluator.run(calls[call]);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (std::ranges::count(results[i].bytes(), std::byte{0}) != 0)
        return checks.outputs()[i].name;
    }
  }
  return std::nullopt;
}

// Nothing if the array holds no whole number of tensors of the shape `one`.
std::optional<Stacking> stacking_of(const ir::Shape& all, const ir::Shape& one) {
  const std::int64_t batch = one.empty() ? 0 : one[0];
  const auto ends_with = [&](std::size_t axes) {
    return std::ranges::equal(std::span(all).last(axes), std::span(one).last(axes));
  };
  const bool has_axis = all.size() == one.size() + 1;
  if (all == one) return Stacking{1, false, batch};
  if (has_axis && ends_with(one.size())) return Stacking{all[0], true, batch};
  // Batches of another size are regrouped. The only axis of a vector is no batch.
  const bool holds_rows = has_axis ? one.size() > 1 : all.size() == one.size();
  if (batch == 0 || !holds_rows || !ends_with(one.size() - 1)) return std::nullopt;
  const std::int64_t rows = has_axis ? all[0] * all[1] : all[0];
  return rows % batch == 0 ? std::optional(Stacking{rows / batch, false, batch}) : std::nullopt;
}

// Checks every call now, so that a bad value in the last one is refused before compiling.
void require_integers_in_range(Column column, std::int64_t calls) {
  if (column.dtype == Dtype::Int64) column.dtype = Dtype::Int32;  // As the program will.
  for (std::int64_t call = 0; !is_float(column.dtype) && call < calls; ++call)
    column.tensor_of(call);
}

const Array& expected_array(const std::vector<TensorSpec>& outputs, std::size_t index,
                            const Arrays& given) {
  if (outputs.size() == 1 && given.size() == 1) return given[0];
  for (const std::string& key :
       {fmt::format("output_{}", index), fmt::format("arr_{}", index), outputs[index].name}) {
    const auto found = std::ranges::find(given, key, &Array::key);
    if (found != given.end()) return *found;
  }
  throw bad_input("there is no array output_{}, and the model has {} outputs", index,
                  outputs.size())
      .remedy("Save them with numpy.savez(path, output_0=y, ...).");
}

}  // namespace

ir::Shape Stacking::shape_of_all(ir::Shape one) const {
  if (!has_axis && calls == 1) return one;
  if (has_axis || one.empty() || one[0] != batch) one.insert(one.begin(), 1);
  one[0] *= calls;
  return one;
}

UserCalls::UserCalls(Calls calls) : stacking_{std::ssize(calls), calls.size() > 1} {
  read_ = [calls = std::move(calls)](std::size_t call) { return calls.at(call); };
}

Calls UserCalls::first(std::size_t count) const {
  Calls calls;
  for (std::size_t call = 0; call < std::min(count, size()); ++call) calls.push_back(read_(call));
  return calls;
}

Calls UserCalls::spread(std::size_t count) const {
  count = std::min(count, size());
  Calls calls;
  for (std::size_t i = 0; i < count; ++i) calls.push_back(read_(i * size() / count));
  return calls;
}

std::optional<std::int64_t> first_non_number(const Array& array) {
  constexpr std::int64_t kPart = 1 << 18;
  const std::int64_t count = is_float(array.type.dtype) ? array.type.elements() : 0;
  for (std::int64_t start = 0; start < count; start += kPart) {
    const Tensor floats =
        array.part(start, {std::min(kPart, count - start)}).converted(Dtype::Float32);
    const std::span<const float> values = floats.as<float>();
    const auto found = std::ranges::find_if(values, [](float x) { return !(x < INFINITY); });
    if (found != values.end()) return start + (found - values.begin());
  }
  return std::nullopt;
}

void require_numbers(const Array& array, std::int64_t rows, std::string_view row_name) {
  const std::optional<std::int64_t> index = first_non_number(array);
  if (!index) return;
  throw bad_input("{} holds {} in {} {}", array.key,
                  std::isnan(array.part(*index, {}).real_at(0)) ? "a NaN" : "an infinity", row_name,
                  *index / (array.type.elements() / rows))
      .remedy("Leave that one out, or mend the step that made it.");
}

UserCalls read_calls(const std::vector<TensorSpec>& inputs, const InputConstraints& constraints,
                     const Arrays& given, std::string_view noun) {
  const std::vector<const Array*> arrays = arrays_for(inputs, given);
  std::optional<Stacking> first;
  std::vector<Column> columns;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Array& array = *arrays.at(i);
    const std::optional<Stacking> own = stacking_of(array.type.shape, inputs[i].type.shape);
    if (!own) {
      throw bad_input("{} has shape {}, but a {} of the model's {} has shape {}", array.key,
                      ir::to_string(array.type.shape), noun, inputs[i].name,
                      ir::to_string(inputs[i].type.shape))
          .remedy(
              fmt::format("Stack several {}s along a new first axis, as numpy.stack does.", noun));
    }
    if (own->calls < 1 || own->calls > kMaxCalls)
      throw bad_input("{} holds {} {}s, and a job takes 1 to {}", array.key, own->calls, noun,
                      kMaxCalls);
    if (!first) first = own;
    if (own->calls != first->calls) {
      throw bad_input("{} holds {} {}s, but {} holds {}", array.key, own->calls, noun,
                      arrays[0]->key, first->calls);
    }
    columns.push_back({array, inputs[i], dtype_for(inputs[i], array)});
    if (inputs[i].own_quantization) require_numbers(array, own->calls, noun);
    require_integers_in_range(columns.back(), own->calls);
  }
  UserCalls calls = calls_of(*first, std::move(columns));
  require_assumptions(constraints, calls, noun);
  return calls;
}

void require_assumptions(const InputConstraints& constraints, const UserCalls& calls,
                         std::string_view noun) {
  if (const std::optional<std::string> broken = broken_constraint(constraints.checks, calls)) {
    throw bad_input("a {} breaks what the model assumes: {}", noun, *broken)
        .remedy("Pass inputs that the model accepts.");
  }
}

UserCalls read_expected(const std::vector<TensorSpec>& outputs, const UserCalls& inputs,
                        const Arrays& given) {
  if (given.size() > outputs.size())
    throw bad_input("there are {} arrays for the model's {} outputs", given.size(), outputs.size());
  std::vector<Column> columns;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Array array = expected_array(outputs, i, given);
    array.key = fmt::format("output_{}", i);
    const std::optional<Stacking> own = stacking_of(array.type.shape, outputs[i].type.shape);
    if (!own || own->calls != inputs.stacking().calls) {
      throw bad_input("{} has shape {}, but for these inputs the model gives {}", array.key,
                      ir::to_string(array.type.shape),
                      ir::to_string(inputs.stacking().shape_of_all(outputs[i].type.shape)));
    }
    require_numbers(array, own->calls, "call");
    const bool is_quantized = outputs[i].own_quantization && is_float(array.type.dtype);
    columns.push_back({array, outputs[i], is_quantized ? outputs[i].type.dtype : array.type.dtype});
  }
  return calls_of(inputs.stacking(), std::move(columns));
}

Calls seeded_calls(const std::vector<TensorSpec>& inputs, const InputConstraints& constraints,
                   std::size_t count, const std::function<void(Calls&)>& adjust) {
  std::optional<std::string> broken;
  for (int attempt = 0; attempt < kSeededAttempts; ++attempt) {
    Calls calls(count);
    for (std::size_t seed = 0; seed < count * inputs.size(); ++seed) {
      const std::size_t i = seed % inputs.size();
      calls[seed / inputs.size()].push_back(
          seeded_input(inputs[i], seed, constraints.ranges.at(i), attempt)
              .permuted(inputs[i].dim_order));
    }
    if (adjust) adjust(calls);
    broken = broken_constraint(constraints.checks, UserCalls(calls));
    if (!broken) return calls;
  }
  throw bad_input("Paddock cannot make up inputs for this model: {}", broken.value_or(""))
      .remedy(fmt::format("Pass real ones with {}, or {} to quantize.",
                          option_ref("input", "FILE.npz"), option_ref("calibration", "FILE.npz")));
}

}  // namespace paddock
