// Users' arrays as the calls of a model.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/data/arrays.h"
#include "core/ir/constraints.h"
#include "core/ir/signature.h"

namespace paddock {

// How users' arrays hold several calls: along an axis of their own, or along the model's batch.
struct Stacking {
  std::int64_t calls = 1;
  bool has_axis = false;
  std::int64_t batch = 0;  // The first size of the model's first input.

  // The shape of the array that holds this output for every call. An output with no batch axis gets
  // a new one.
  ir::Shape shape_of_all(ir::Shape one) const;
};

// Calls with PyTorch's dtypes, which are read one at a time, by any number of threads.
class UserCalls {
 public:
  using Reader = std::function<std::vector<ir::Tensor>(std::size_t call)>;

  UserCalls() = default;
  explicit UserCalls(Calls calls);
  UserCalls(Stacking stacking, Reader read) : stacking_(stacking), read_(std::move(read)) {}

  std::size_t size() const { return stacking_.calls; }
  bool empty() const { return size() == 0; }
  const Stacking& stacking() const { return stacking_; }
  std::vector<ir::Tensor> operator[](std::size_t call) const { return read_(call); }

  // Up to `count`: the first ones, or an even spread of all.
  Calls first(std::size_t count) const;
  Calls spread(std::size_t count) const;

 private:
  Stacking stacking_{.calls = 0};
  Reader read_;
};

// The index of the first element that is NaN or plus infinity. Minus infinity may be a mask's.
std::optional<std::int64_t> first_non_number(const Array& array);
// Refuses such an element, naming the key and the row.
void require_numbers(const Array& array, std::int64_t rows, std::string_view row_name);

// As many calls as the arrays hold. Throws BadInput, naming the key, and calling each a `noun`.
UserCalls read_calls(const std::vector<TensorSpec>& inputs, const InputConstraints& constraints,
                     const Arrays& given, std::string_view noun = "call");

// Refuses calls that break what the model assumes.
void require_assumptions(const InputConstraints& constraints, const UserCalls& calls,
                         std::string_view noun);

// The results that `given` expects of the calls, under the keys output_N or NumPy's arr_N.
UserCalls read_expected(const std::vector<TensorSpec>& outputs, const UserCalls& inputs,
                        const Arrays& given);

// Made-up calls that the model accepts. The same on every machine. `adjust` may change them
// before they are checked.
Calls seeded_calls(const std::vector<TensorSpec>& inputs, const InputConstraints& constraints,
                   std::size_t count, const std::function<void(Calls&)>& adjust = {});

}  // namespace paddock
