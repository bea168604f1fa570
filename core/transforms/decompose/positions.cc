#include "core/transforms/decompose/positions.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::aten {
namespace {

std::optional<LinearForm> combined(const Op& op, const LinearForm& a, const LinearForm& b) {
  const Value base = a.base ? a.base : b.base;
  if (a.base && b.base && (&op == &kMul || a.base != b.base)) return std::nullopt;
  if (&op == &kMul)
    return LinearForm{base, a.scale * b.offset + b.scale * a.offset, a.offset * b.offset};
  const std::int64_t sign = &op == &kSub ? -1 : 1;
  return LinearForm{base, a.scale + sign * b.scale, a.offset + sign * b.offset};
}

LinearForm linear_form_within(Value number, int depth) {
  while (number.is(kView)) number = number.operand(0);
  if (const std::optional<Ints> known = known_ints(number)) return {.offset = known->front()};
  const LinearForm itself{number, 1};
  if (depth == 0 || !is_any(number, {&kAdd, &kSub, &kMul})) return itself;
  const std::optional<LinearForm> form =
      combined(number.op(), linear_form_within(number.operand(0), depth - 1),
               linear_form_within(number.operand(1), depth - 1));
  return form && std::max(std::abs(form->scale), std::abs(form->offset)) <= INT32_MAX ? *form
                                                                                      : itself;
}

std::int64_t moving_length(Call& c, std::string_view start) {
  if (start == "index") return 1;
  if (c.has("length")) return c.integer("length");
  const bool is_bounded = c.get("end").as<Value>() != nullptr && c.integer("step", 1) == 1;
  if (const auto length = is_bounded ? distance(c.tensor(start), c.tensor("end")) : std::nullopt)
    return *length;
  throw unsupported("the slice has a length that depends on the data")
      .remedy("Take a fixed number of neighbours, as x.narrow(0, start, 4) does.");
}

}  // namespace

LinearForm linear_form(Value number) {
  constexpr int kMaxDepth = 8;
  return linear_form_within(number, kMaxDepth);
}

std::optional<std::int64_t> distance(Value from, Value to) {
  const std::optional<LinearForm> form = combined(kSub, linear_form(to), linear_form(from));
  return form && form->scale == 0 ? std::optional(form->offset) : std::nullopt;
}

Value element_of(Value vector, std::int64_t index) {
  while (index < vector.type().elements()) {
    if (vector.is(kView)) {
      vector = vector.operand(0);
    } else if (vector.rank() == 1 && vector.is(kSlice)) {
      index = vector.attributes().integer("start") + index * vector.attributes().integer("step");
      vector = vector.operand(0);
    } else if (vector.rank() == 1 && vector.is(kCat)) {
      const Value* part = vector.operands().data();
      for (; index >= part->dim(0); ++part) index -= part->dim(0);
      vector = *part;
    } else {
      break;
    }
  }
  return narrow(view(vector, {-1}), 0, index, 1);
}

MovingSlice::MovingSlice(Value x, std::int64_t dim, Value start, std::int64_t length)
    : x_(x), dim_(axis_of(dim, x.rank())) {
  const std::int64_t size = x.dim(dim);
  if (length < 1 || length > size)
    throw bad_input("an axis of {} has no slice of {} elements", size, length);
  start = view(start, {1});
  const auto last = static_cast<double>(size - length);
  const Value first = where(lt(start, 0), start + static_cast<double>(size), start);
  positions_ = clamp(first, 0, last);
  if (length > 1) positions_ = positions_ + arange(x.graph(), length);
  fits_ = {logical_and(logical_and(ge(start, static_cast<double>(-size)), le(start, last)),
                       le(first, last)),
           fmt::format("an index is outside {}..{}", -size, size - length)};
}

std::optional<MovingSlice> moving_slice_argument(Call& c, std::string_view start) {
  if (c.get(start).as<Value>() == nullptr) return std::nullopt;
  MovingSlice moving(c.self(), c.integer("dim", 0), c.tensor(start), moving_length(c, start));
  c.assume(moving.fits().holds, moving.fits().otherwise);
  return moving;
}

}  // namespace paddock::aten
