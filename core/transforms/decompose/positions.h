// Positions along an axis that are computed when the model runs, as a loop's are.
#pragma once

#include <cstdint>
#include <optional>

#include "core/transforms/decompose/call.h"

namespace paddock::aten {

// base * scale + offset
struct LinearForm {
  Value base;  // Null if the number is known when compiling.
  std::int64_t scale = 0;
  std::int64_t offset = 0;
};

// Of one int32. Its base is the first node that is no sum, multiple or view.
LinearForm linear_form(Value number);
// `to` less `from`, which may be known when compiling though neither is.
std::optional<std::int64_t> distance(Value from, Value to);

// One element of an int32 vector. If the vector was joined from parts, it depends only on its own.
Value element_of(Value vector, std::int64_t index);

// `length` neighbours along an axis. A negative start counts from the end.
class MovingSlice {
 public:
  MovingSlice(Value x, std::int64_t dim, Value start, std::int64_t length);

  Value read() const { return index_select(x_, dim_, positions_); }
  Value written(Value part) const { return index_put(x_, dim_, positions_, part); }
  // One that does not fit is moved until it does, so that no program reads beyond a tensor.
  const Assumption& fits() const { return fits_; }

 private:
  Value x_;
  std::int64_t dim_;
  Value positions_;
  Assumption fits_;
};

// The slice of the first argument that `start` begins, if that argument depends on the data. It
// ends at the argument `end`, or has the argument `length`, or else one element.
std::optional<MovingSlice> moving_slice_argument(Call& c, std::string_view start);

}  // namespace paddock::aten
