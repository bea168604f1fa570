#include "core/frontends/input_shapes.h"

#include <algorithm>

#include <fmt/format.h>

#include "core/support/option_ref.h"

namespace paddock {
namespace {

// With a question mark for each dynamic dimension.
std::string shape_text(const DeclaredInput& input) {
  std::string text;
  for (const std::optional<std::int64_t>& size : input.sizes)
    text += (text.empty() ? "" : ",") + (size ? std::to_string(*size) : "?");
  return "[" + text + "]";
}

// An array may hold many calls: along an axis of their own, or along a batch of a fixed size.
ir::Shape shape_of_a_call(ir::Shape shape, const DeclaredInput& input) {
  const bool is_stacked = shape.size() == input.sizes.size() + 1;
  const std::int64_t stacked = is_stacked ? shape[0] : 1;
  if (is_stacked) shape.erase(shape.begin());
  if (shape.empty() || input.sizes.empty()) return shape;
  const std::int64_t batch = input.sizes[0].value_or(0);
  if (batch > 0 && shape[0] > 0 && stacked * shape[0] % batch == 0) shape[0] = batch;
  return shape;
}

std::vector<std::string> names_except(const std::vector<DeclaredInput>& inputs,
                                      const std::vector<bool>& is_left_out) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_left_out[i]) names.push_back(inputs[i].name);
  }
  return names;
}

}  // namespace

std::size_t port_named(const std::vector<std::string>& names, std::string_view kind,
                       const std::string& key) {
  if (const auto found = std::ranges::find(names, key); found != names.end())
    return found - names.begin();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (key == fmt::format("{}_{}", kind, i)) return i;
  }
  throw bad_input("{} names the {} {}, but the model's are {}", option_ref("state"), kind, key,
                  fmt::join(names, ", "))
      .remedy("Name the input first, and then the output that it takes at the next call.");
}

std::vector<bool> state_inputs(const std::vector<DeclaredInput>& inputs,
                               const ImportOptions& options) {
  std::vector<bool> is_state(inputs.size());
  const std::vector<std::string> names = names_except(inputs, is_state);
  for (const auto& [input, output] : options.states)
    is_state[port_named(names, "input", input)] = true;
  return is_state;
}

std::vector<const Array*> given_arrays(const std::vector<DeclaredInput>& inputs,
                                       const ImportOptions& options) {
  const std::vector<bool> is_state = state_inputs(inputs, options);
  std::vector<const Array*> arrays = match_inputs(options.inputs, names_except(inputs, is_state));
  if (arrays.empty()) return std::vector<const Array*>(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_state[i]) arrays.insert(arrays.begin() + static_cast<std::ptrdiff_t>(i), nullptr);
  }
  return arrays;
}

std::vector<std::optional<ir::Shape>> given_shapes(const std::vector<DeclaredInput>& inputs,
                                                   const ImportOptions& options) {
  const std::vector<bool> is_state = state_inputs(inputs, options);
  const std::vector<const Array*> arrays = given_arrays(inputs, options);
  std::map<std::string, ir::Shape> shapes = options.shapes;
  std::vector<std::optional<ir::Shape>> given(inputs.size());
  for (std::size_t i = 0, position = 0; i < inputs.size(); ++i) {
    if (arrays[i] != nullptr) given[i] = shape_of_a_call(arrays[i]->type.shape, inputs[i]);
    const std::string& name = inputs[i].name;
    for (const std::string& key :
         {is_state[i] ? name : fmt::format("input_{}", position++), name}) {
      if (auto stated = shapes.extract(key)) given[i] = std::move(stated.mapped());
    }
  }
  if (!shapes.empty())
    throw bad_input("a shape is given for {}, but the model's inputs are {}", shapes.begin()->first,
                    list_inputs(names_except(inputs, is_state)));
  return given;
}

ir::Shape static_shape(const DeclaredInput& input) {
  ir::Shape shape;
  for (const std::optional<std::int64_t>& size : input.sizes) {
    if (!size) {
      throw bad_input("dimension {} of the input {} is dynamic: its shape is {}", shape.size(),
                      input.name, shape_text(input))
          .remedy(fmt::format("Fix it with {}, or with {}", option_ref("input", "FILE.npz"),
                              option_ref("shape", fmt::format("{}=SIZE,SIZE,...", input.name))));
    }
    shape.push_back(*size);
  }
  return shape;
}

Error wrong_shape(const DeclaredInput& input, const ir::Shape& given) {
  return bad_input("the input {} has shape {}, but the model takes {}", input.name,
                   ir::to_string(given), shape_text(input))
      .remedy("Pass an array of that shape, or export the model for yours.");
}

}  // namespace paddock
