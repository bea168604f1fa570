#include "core/frontends/tflite/list_writes.h"

#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"

namespace paddock::tflite {
namespace {

// Whether the slice has all of each axis after the first.
bool takes_whole_rows(const Node& slice) {
  const Value list = slice.value();
  for (const std::size_t input : {1, 2}) {
    if (slice.value(input).type() != ir::Type{Dtype::Int32, {list.rank()}}) return false;
  }
  for (std::int64_t axis = 1; axis < list.rank(); ++axis) {
    const std::optional<Ints> length = known_ints(element_of(slice.value(2), axis));
    if (known_ints(element_of(slice.value(1), axis)) != Ints{0} ||
        (length != Ints{-1} && length != Ints{list.dim(axis)}))
      return false;
  }
  return true;
}

bool has_scale_of(const Tensor& a, const Tensor& b) {
  return a.scales == b.scales && a.zero_points == b.zero_points;
}

}  // namespace

ListWrites find_list_writes(File& file, const fb::Subgraph& subgraph) {
  ListWrites writes;
  if (subgraph.operators() == nullptr) return writes;
  std::map<std::int64_t, const fb::Operator*> slices;  // By their outputs.
  std::map<std::int64_t, int> readers;
  for (const std::int64_t output : file.ints(subgraph.outputs())) ++readers[output];
  for (const fb::Operator* op : *subgraph.operators()) {
    for (const std::int64_t input : file.ints(op->inputs())) ++readers[input];
    if (file.builtin_of(*op) == fb::Builtin::SLICE) slices[file.ints(op->outputs()).at(0)] = op;
  }
  const auto is_own_slice = [&](std::int64_t x) { return slices.contains(x) && readers[x] == 1; };
  for (const fb::Operator* op : *subgraph.operators()) {
    if (file.builtin_of(*op) != fb::Builtin::CONCATENATION) continue;
    const Ints parts = file.ints(op->inputs());
    if (parts.size() != 3 || !is_own_slice(parts[0]) || is_own_slice(parts[1]) ||
        !is_own_slice(parts[2]))
      continue;
    writes.by_concatenation[op] = {slices[parts[0]], slices[parts[2]]};
    writes.slices.insert({slices[parts[0]], slices[parts[2]]});
  }
  return writes;
}

Value written_list(const Node& head, const Node& concatenation, const Node& tail) {
  const auto& options = concatenation.options<fb::ConcatOptions>();
  const Value list = head.value();
  const Value item = concatenation.value(1);
  if (options.axis() != 0 || options.activation() != fb::Activation::None || list != tail.value() ||
      head.knows(2) || !takes_whole_rows(head) || !takes_whole_rows(tail))
    return {};
  for (const Tensor* part : {&head.output(), &concatenation.input(1), &tail.output()}) {
    if (!has_scale_of(*part, concatenation.output())) return {};
  }
  const Value position = element_of(head.value(2), 0);
  if (known_ints(element_of(head.value(1), 0)) != Ints{0} ||
      known_ints(element_of(tail.value(2), 0)) != Ints{-1} ||
      distance(position, element_of(tail.value(1), 0)) != item.dim(0))
    return {};
  return MovingSlice(list, 0, position, item.dim(0)).written(item);
}

}  // namespace paddock::tflite
