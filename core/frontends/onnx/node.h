// One node of a model, as the import of its operator sees it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/frontends/control_flow.h"
#include "core/frontends/onnx/operand.h"
#include "core/frontends/onnx/settings.h"
#include "core/transforms/decompose/call.h"

namespace paddock::onnx {

// What an operator returns. A bare value is bool, or else has the element type of the first input.
struct Results {
  // NOLINTBEGIN(google-explicit-constructor): operators return what they compute.
  Results(Value value) : Results(Values{value}) {}
  Results(const Values& values);
  Results(const Operand& operand) : items{operand} {}
  Results(std::vector<Binding> items) : items(std::move(items)) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Binding> items;
};

class Node {
 public:
  struct Context {
    ir::Graph& graph;
    std::vector<Assumption>& assumptions;
    Settings& settings;
    ControlFlow& flow;
  };

  Node(const NodeDef& definition, Attributes attributes, std::vector<Binding> inputs,
       std::int64_t opset, Context context);

  ir::Graph& graph() const { return context_.graph; }
  const Settings& settings() const { return context_.settings; }
  ControlFlow& flow() const { return context_.flow; }
  const std::string& op() const { return definition_.op; }
  std::int64_t opset() const { return opset_; }
  std::size_t output_count() const { return definition_.outputs.size(); }
  bool wants(std::size_t output) const;

  std::size_t input_count() const { return inputs_.size(); }
  bool has(std::size_t input) const;
  bool has_unusable(std::size_t input) const;
  const Binding& binding(std::size_t input) const;
  const Operand& operand(std::size_t input) const;
  const Sequence& sequence(std::size_t input) const;
  void replace(std::size_t input, const Operand& operand) { inputs_.at(input) = operand; }
  // These are bool, float32 or int32.
  Value input(std::size_t input);
  Value optional_input(std::size_t index) { return has(index) ? input(index) : Value{}; }
  Values inputs();
  Value number(std::size_t index);  // Not bool.
  // Whether any of those was cut to int32, or empty.
  bool has_read_saturated() const { return has_read_saturated_; }
  bool has_read_empty() const { return has_read_empty_; }

  // An input that must be known when compiling, as settings.h describes.
  ir::Tensor known(std::size_t input);
  Ints known_ints(std::size_t input);
  std::int64_t known_integer(std::size_t input);
  double known_real(std::size_t input);
  // A list that is an attribute in older opsets, and an input in newer ones. Empty if left out.
  Ints ints_or_input(std::string_view name, std::size_t input);

  // Attributes. Without a fallback one must be there, except that a list is then empty.
  bool has_attribute(std::string_view name) const { return attributes_.contains(name); }
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  double real(std::string_view name, std::optional<double> fallback = {});
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {});
  Ints ints(std::string_view name);
  std::vector<double> reals(std::string_view name);
  Texts texts(std::string_view name);
  const Attribute& attribute(std::string_view name);
  // Counts from the front, and refuses an axis that the rank lacks.
  std::int64_t axis(std::optional<std::int64_t> fallback, std::int64_t rank);
  void ignore(std::initializer_list<std::string_view> names);
  void require_default(std::string_view name, std::int64_t value);
  // Refuses an attribute that no getter has asked for: ignoring it could change the result.
  void require_all_read() const;

  // Decomposes a PyTorch operator. Its result has the dtype of the first argument.
  Value call(std::string_view name, std::vector<Call::Argument> arguments);
  Values call_for_all(std::string_view name, std::vector<Call::Argument> arguments);
  void assume(Value holds, std::string otherwise);

 private:
  template <typename List>
  List list(std::string_view name, std::optional<std::size_t> size = {});

  const NodeDef& definition_;
  Attributes attributes_;
  std::vector<Binding> inputs_;
  std::int64_t opset_;
  Context context_;
  std::set<std::string, std::less<>> read_;
  bool has_read_saturated_ = false;
  bool has_read_empty_ = false;
};

// A list argument of a PyTorch operator.
Object list_of(const Ints& values);

Value real_constant(ir::Graph& graph, const Shape& shape, const std::vector<double>& values);

}  // namespace paddock::onnx
