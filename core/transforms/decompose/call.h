// One node of an export, as its decomposition sees it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/ir/aten/build.h"

namespace paddock::aten {

// A Python value: None, a tensor, a number, a string, a dtype or a list of these. A number that
// depends on the data is a tensor of rank 0.
struct Object {
  using List = std::vector<Object>;

  Object();
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();
  // NOLINTBEGIN(google-explicit-constructor): decompositions return what they compute.
  Object(Value tensor);  // None if null.
  Object(const Values& tensors);
  Object(bool flag);
  Object(std::int64_t integer);
  Object(double real);
  Object(std::string text);
  Object(Dtype dtype);
  Object(List items);
  // NOLINTEND(google-explicit-constructor)

  template <typename T>
  const T* as() const {
    return std::get_if<T>(&data);
  }
  bool is_none() const { return data.index() == 0; }
  std::optional<double> number() const;

  std::variant<std::monostate, Value, bool, std::int64_t, double, std::string, Dtype, List> data;
};

// Where a tensor lay in its storage when PyTorch traced it.
struct StorageView {
  Shape sizes;
  Ints strides;
  std::int64_t offset = 0;
};

// A condition on the data that the model takes for granted.
struct Assumption {
  Value holds;
  std::string otherwise;
};

// The dtype in which tensors of a PyTorch dtype are computed: bool, int32 or float32.
Dtype working_dtype(Dtype dtype);
Value widen(Value x);
// An int32 tensor with the overflow of a narrower PyTorch dtype.
Value wrap_to(Value x, Dtype dtype);

// Arguments go by their names in PyTorch's schema. An export leaves out those at their default, so
// a getter takes the default; it also returns that for None.
class Call {
 public:
  struct Argument {
    std::string_view name;
    Object value;
    bool read = false;
  };

  // What the export says beside the arguments.
  struct Facts {
    std::string_view overload;
    std::optional<Dtype> result_dtype;  // Of the first result.
    std::optional<Dtype> self_dtype;
    std::optional<StorageView> self_view;
    bool uses_later_results = false;  // Whether any result but the first is read.
    std::int64_t most_unrolled = 0;   // A sequence of more steps is a loop.
  };

  Call(ir::Graph& graph, std::vector<Argument> arguments, Facts facts,
       std::vector<Assumption>& assumptions);

  ir::Graph& graph() const { return graph_; }
  const Facts& facts() const { return facts_; }
  Dtype declared_dtype() const;
  Dtype result_dtype() const { return working_dtype(declared_dtype()); }

  const Object& get(std::string_view name);
  std::string_view name_at(std::size_t position) const;
  bool has(std::string_view name) { return !get(name).is_none(); }
  void ignore(std::initializer_list<std::string_view> names);

  // Tensors have a working dtype. Numbers are accepted for them.
  Value self() { return tensor(name_at(0)); }
  Value tensor(std::string_view name);
  Value tensor(std::string_view name, Dtype dtype);
  Value optional_tensor(std::string_view name) { return has(name) ? tensor(name) : Value{}; }
  Values tensors(std::string_view name);  // Null where the list has None.
  // Converted to the result's dtype, which is how PyTorch promotes.
  Value promoted(std::string_view name) { return tensor(name, result_dtype()); }
  Value promoted_self() { return promoted(name_at(0)); }

  std::int64_t integer(std::string_view name, std::optional<std::int64_t> fallback = {});
  double real(std::string_view name, std::optional<double> fallback = {});
  bool flag(std::string_view name, bool fallback = false);
  std::string text(std::string_view name, std::string_view fallback = "");
  Ints ints(std::string_view name);  // A lone integer is a list of one; None is empty.
  std::vector<double> reals(std::string_view name);
  // One value for each of `count` axes, where one may stand for all.
  Ints per_axis(std::string_view name, std::int64_t count, const Ints& fallback = {});

  void assume(Value holds, std::string otherwise);
  // Refuses an argument that no getter has asked for: ignoring it could change the result.
  void require_all_read() const;

 private:
  ir::Graph& graph_;
  std::vector<Argument> arguments_;
  Facts facts_;
  std::vector<Assumption>& assumptions_;
};

}  // namespace paddock::aten
