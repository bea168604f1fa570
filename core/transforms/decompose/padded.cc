#include "core/transforms/decompose/padded.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "core/ir/aten/views.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/positions.h"
#include "core/transforms/decompose/selection.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

Value used_along(const Padded& x, std::int64_t axis) {
  if (x.length && x.length.axis != axis) throw mixes_entries();
  return x.length ? x.length.used : full(x.value.graph(), Dtype::Bool, {x.value.dim(axis)}, 1);
}

std::int64_t least_along(const Padded& x, std::int64_t axis) {
  return x.length ? x.length.least : x.value.dim(axis);
}

Value count_along(const Padded& x, std::int64_t axis) {
  if (x.length && x.length.axis != axis) throw mixes_entries();
  return x.length ? x.length.count()
                  : scalar(x.value.graph(), Dtype::Int32, static_cast<double>(x.value.dim(axis)));
}

// The one element that `x` repeats, or null.
Value repeated_element(Value x) {
  while (is_any(x, {&kRepeat, &kView})) x = x.operand(0);
  return x.type().elements() == 1 ? view(x, {}) : Value{};
}

// Whether the node acts along `axis` of its first operand.
bool works_along(Value node, std::int64_t axis) {
  const ir::Attributes& at = node.attributes();
  if (is_any(node, {&kSlice, &kFlip, &kCat, &kGather, &kIndexSelect, &kArgmax}))
    return at.integer("dim") == axis;
  if (is_any(node, {&kSum, &kProd, &kAmax, &kAmin, &kAny}))
    return std::ranges::count(at.ints("dims"), axis) != 0;
  if (node.is(kPad)) return at.ints("before")[axis] != 0 || at.ints("after")[axis] != 0;
  if (node.is(kRepeat)) return at.ints("repeats")[axis] != 1;
  if (node.is(kLinear)) return axis == node.rank() - 1;
  if (is_any(node,
             {&kConvolution, &kDepthwiseConvolution, &kAvgPool2d, &kMaxPool2d, &custom::kTopK}))
    return axis != 0;
  return !is_any(node, {&kQuantize, &kDequantize, &kAlias});
}

// The axis of the node that has the entries of an axis of one operand, each by itself.
std::int64_t axis_of_entries(Value node, std::size_t operand, std::int64_t axis) {
  const Value x = node.operand(operand);
  if (node.op().elementwise) return axis + node.rank() - x.rank();
  if (node.is(kPermute)) return ir::inverse_permutation(node.attributes().ints("dims"))[axis];
  if (node.is(kView)) {
    const Ints axes = axes_after_view(x.shape(), axis, node.shape());
    if (axes.empty()) throw mixes_entries();
    return axes[0];
  }
  if (operand == 1 && node.is(kIndexSelect)) return node.attributes().integer("dim");
  if (operand == 1 && node.is(kGather)) return axis;
  if ((operand > 0 && !node.is(kCat)) || works_along(node, axis)) throw mixes_entries();
  return node.is(kArgmax) && node.attributes().integer("dim") < axis ? axis - 1 : axis;
}

}  // namespace

Value Length::count() const { return view(sum(cast(used, Dtype::Int32), {0}), {}); }

Length Length::narrowed(std::int64_t start, std::int64_t size, std::int64_t step) const {
  return {axis, narrow(used, 0, start, size, step), is_limited,
          std::clamp<std::int64_t>((least - start + step - 1) / step, 0, size)};
}

Bounds bounds_of(Value x, int depth) {
  if (const std::optional<double> number = lower::uniform_value(x)) return {*number, *number};
  if (depth == 0) return {};
  if (x.is(kSlice) && x.shape() == Shape{1} && element_of(x, 0) != x)
    return bounds_of(element_of(x, 0), depth - 1);
  if (x.is(kAmin) && x.operand(0).is(kCat) && x.type().elements() == 1) {
    Bounds all{kInfinity, kInfinity};
    for (const Value part : x.operand(0).operands()) {
      const Bounds own = bounds_of(part, depth - 1);
      all = {std::min(all.least, own.least), std::min(all.most, own.most)};
    }
    return all;
  }
  if (!is_any(x, {&kView, &kSum, &kAdd, &kSub, &kMul, &kMinimum, &kMaximum, &kWhere})) return {};
  const Bounds a = bounds_of(x.operand(x.is(kWhere) ? 1 : 0), depth - 1);
  if (x.is(kView)) return a;
  if (x.is(kSum)) {
    const auto terms = static_cast<double>(x.operand(0).type().elements());
    return {a.least * terms, a.most * terms};
  }
  const Bounds b = bounds_of(x.operands().back(), depth - 1);
  if (x.is(kAdd)) return {a.least + b.least, a.most + b.most};
  if (x.is(kSub)) return {a.least - b.most, a.most - b.least};
  if (x.is(kMul) && a.least == a.most && a.least != 0) {
    const auto [least, most] = std::minmax({a.least * b.least, a.least * b.most});
    return {least, most};
  }
  if (x.is(kMinimum)) return {std::min(a.least, b.least), std::min(a.most, b.most)};
  if (x.is(kMaximum)) return {std::max(a.least, b.least), std::max(a.most, b.most)};
  return x.is(kWhere) ? Bounds{std::min(a.least, b.least), std::max(a.most, b.most)} : Bounds{};
}

Length length_of_size(Value size, std::int64_t axis, double room) {
  const double most = std::max(std::min(bounds_of(size).most, room), 1.0);
  if (most > ir::kMaxElements) return {};
  return {axis, lt(arange(size.graph(), static_cast<std::int64_t>(most)), size), true};
}

Value Padded::filled(Term fill) const {
  return length ? where(along(length.used, length.axis, value.rank()), value, fill) : value;
}

Value Padded::filled_with_worst(bool descending) const {
  if (is_float(value.dtype())) return filled(descending ? -kInfinity : kInfinity);
  return filled(static_cast<double>(descending ? lowest(value.dtype()) : highest(value.dtype())));
}

Value Padded::marked() const {
  const Value plain = value.dtype() == Dtype::Bool || is_float(value.dtype())
                          ? value
                          : cast(retype(value, {}), Dtype::Int32);
  return Padded{plain, length}.filled(value.dtype() == Dtype::Bool ? 0 : -1);
}

Padded select_where(Value x, std::int64_t axis, Value mask) {
  const Value order = rank_along(mask, 0, {mask.dim(0)});
  return {index_select(x, axis, order), {axis, index_select(mask, 0, order)}};
}

Padded coordinates_of(const Padded& mask) {
  const Value truths = Padded{cast(mask.value, Dtype::Bool), mask.length}.filled(0);
  const Value flat = view(truths, {-1});
  const Value order = rank_along(flat, 0, {flat.dim(0)});
  Values columns;
  Value rest = order;
  for (std::int64_t axis = truths.rank() - 1; axis > 0; --axis) {
    const auto size = static_cast<double>(truths.dim(axis));
    columns.insert(columns.begin(), rest - rest / size * size);
    rest = rest / size;
  }
  columns.insert(columns.begin(), rest);
  return {stack(columns, 1),
          {0, index_select(flat, 0, order), mask.length && mask.length.is_limited}};
}

Padded extend(const Padded& x, std::int64_t axis, Value amount, std::int64_t most, Value fill) {
  most = std::max<std::int64_t>(most, 0);
  const Padded longer{pad(x.value, axis, 0, most), {axis, pad(used_along(x, axis), 0, 0, most)}};
  const Value used =
      lt(arange(fill.graph(), longer.value.dim(axis)), count_along(x, axis) + amount);
  const double least = static_cast<double>(least_along(x, axis)) + bounds_of(amount).least;
  return {longer.filled(fill),
          {axis, used, x.length.is_limited, static_cast<std::int64_t>(std::max(least, 0.0))}};
}

Padded join(std::span<const Padded> parts, std::int64_t axis) {
  if (const Value fill = parts.size() == 2 ? repeated_element(parts[1].value) : Value{})
    return extend(parts[0], axis, count_along(parts[1], axis), parts[1].value.dim(axis), fill);
  Values values;
  Values masks;
  bool is_limited = true;
  std::int64_t least = 0;
  for (const Padded& part : parts) {
    values.push_back(part.value);
    masks.push_back(used_along(part, axis));
    is_limited &= !part.length || part.length.is_limited;
    least += least_along(part, axis);
  }
  Padded joined = select_where(cat(values, axis), axis, cat(masks, 0));
  joined.length.is_limited = is_limited;
  joined.length.least = least;
  return joined;
}

Value indices_into(const Padded& x, std::int64_t axis, const Padded& indices) {
  const Value safe = indices.filled(0);
  if (!x.length.is_along(axis)) return safe;
  return where(lt(safe, 0), maximum(safe + x.length.count(), 0), safe);
}

Length trace_length(Value result, std::span<const Padded> operands) {
  std::map<std::size_t, Length> lengths;
  std::size_t first = result.id() + 1;
  for (const auto& [value, length] : operands) {
    if (length || !lengths.contains(value.id())) lengths[value.id()] = length;
    if (length) first = std::min(first, value.id());
  }
  std::map<std::size_t, Value> made;
  for (Values pending{result}; !pending.empty();) {
    const Value node = pending.back();
    pending.pop_back();
    if (node.id() > first && !lengths.contains(node.id()) && made.emplace(node.id(), node).second)
      pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  }
  for (const auto& [id, node] : made) {
    Length& own = lengths[id];
    for (std::size_t i = 0; i < node.operands().size(); ++i) {
      Length length = lengths[node.operand(i).id()];
      if (!length) continue;
      length.axis = axis_of_entries(node, i, length.axis);
      if (node.dim(length.axis) != length.used.dim(0) || (own && own.axis != length.axis))
        throw mixes_entries();
      if (!own) own = length;
    }
  }
  return lengths[result.id()];
}

Error unlimited_size() {
  return unsupported("the result's shape depends on the data")
      .remedy(
          "Give it a largest count with a slice, as in x[mask][:100], or keep the shape with "
          "where(mask, x, 0).");
}

Error mixes_entries() {
  return unsupported("this works across an axis whose size depends on the data")
      .remedy(
          "Give the axis a fixed size first, and mask what was added. In PyTorch: "
          "keep = F.pad(keep, (0, k), value=-1)[:k]; is_found = keep >= 0.");
}

std::vector<std::string> notes_on_padding(const std::vector<std::string>& outputs) {
  if (outputs.empty()) return {};
  return {fmt::format(
      "The data decides the size of {}. The program gives the largest, with -1 or false in the "
      "entries that are unused.",
      fmt::join(outputs, ", "))};
}

}  // namespace paddock::aten
