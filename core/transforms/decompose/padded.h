// Tensors of which the data decides one size, as after non-maximum suppression or a mask.
//
// Such a tensor has room for the most entries that it can hold, and only the first are used. What
// the others hold means nothing, so an operator must either keep entries apart or leave those out.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/ir/aten/build.h"
#include "core/support/error.h"

namespace paddock::aten {

struct Length {
  std::int64_t axis = 0;
  Value used;  // A bool for each entry, true before false. Null if the size is fixed.
  // Whether the model sets a largest count, by suppression or a slice. Only then is it an output.
  bool is_limited = false;
  std::int64_t least = 0;  // So many entries are used whatever the data.
  // Whether the model's file may state a size that the data need not reach.
  bool is_doubtful = false;

  explicit operator bool() const { return static_cast<bool>(used); }
  bool is_along(std::int64_t dim) const { return used && axis == dim; }
  Value count() const;
  // Of narrow(x, axis, start, size, step).
  Length narrowed(std::int64_t start, std::int64_t size, std::int64_t step = 1) const;
};

// Of an integer that is computed from counts.
struct Bounds {
  double least = -kInfinity;
  double most = kInfinity;
};

Bounds bounds_of(Value x, int depth = 16);
// An axis of `size` entries, with room for no more than `room`. Fixed if nothing bounds it.
Length length_of_size(Value size, std::int64_t axis, double room = kInfinity);

struct Padded {
  Value value;
  Length length;

  // The same shape, with `fill` in the unused entries.
  Value filled(Term fill) const;
  // With the worst value in the unused entries. They then rank last, unless NaNs rank after that.
  Value filled_with_worst(bool descending) const;
  // As an output of the program: -1 in the unused entries, or false.
  Value marked() const;
};

// The entries along `axis` at which the vector `mask` is true.
Padded select_where(Value x, std::int64_t axis, Value mask);
// The coordinates of the true elements, as [count, rank].
Padded coordinates_of(const Padded& mask);
// Along `axis`, on which any of the parts may be padded.
Padded join(std::span<const Padded> parts, std::int64_t axis);
// With `amount` more entries along `axis`, at most `most`, that hold `fill`. Fewer if it is
// negative.
Padded extend(const Padded& x, std::int64_t axis, Value amount, std::int64_t most, Value fill);
// Indices that are safe to look up along an axis of `x`: unused ones are 0, and negative ones count
// from the last entry that is used.
Value indices_into(const Padded& x, std::int64_t axis, const Padded& indices);

// The length of what the ordinary decomposition of an operator has made of these operands. Refuses
// a result that mixes entries.
Length trace_length(Value result, std::span<const Padded> operands);

Error unlimited_size();
Error mixes_entries();
// What the report says of these outputs, if there are any.
std::vector<std::string> notes_on_padding(const std::vector<std::string>& outputs);

}  // namespace paddock::aten
