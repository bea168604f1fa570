#include "core/frontends/pt2/padded_arguments.h"

#include <algorithm>

#include "core/transforms/lower/constants.h"

namespace paddock::pt2::padded_call {

Bounds bounds_of(Value x, int depth) {
  if (const std::optional<double> number = lower::uniform_value(x)) return {*number, *number};
  if (depth == 0 || x.operands().empty()) return {};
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

bool Arguments::has_padded_operand() const {
  return std::ranges::any_of(call_.operands, [](const Padded& x) { return bool{x.length}; });
}

Length Arguments::length_in(const Object& object) const {
  const auto* stored = object.as<Value>();
  const auto found = std::ranges::find_if(call_.operands, [&](const Padded& x) {
    return stored != nullptr && x.value == *stored && x.length;
  });
  return found == call_.operands.end() ? Length{} : found->length;
}

std::vector<Padded> Arguments::list(std::string_view name) {
  std::vector<Padded> all;
  for (const Value value : tensors(name))
    all.push_back({value, length_in(get(name).as<Object::List>()->at(all.size()))});
  return all;
}

void Arguments::set(std::string_view name, const Object& value) {
  const auto found = std::ranges::find(call_.arguments, name, &Argument::name);
  (found != call_.arguments.end() ? *found : call_.arguments.emplace_back(name)).value = value;
}

Value Arguments::stand_in(Value value, const Length& length) {
  call_.operands.push_back({value, length});
  return value;
}

void Arguments::forget_length(std::string_view name) {
  const Value stored = *get(name).as<Value>();
  for (Padded& x : call_.operands) {
    if (x.value == stored) x.length = {};
  }
}

PaddedResults Arguments::plain(const Length& length) const {
  Call call(call_.graph, call_.arguments, call_.facts, call_.assumptions);
  const Object result = call_.decompose(call);
  call.require_all_read();
  const auto* items = result.as<Object::List>();
  PaddedResults results;
  for (const Object& item : items != nullptr ? *items : Object::List{result})
    results.push_back({item, length});
  return results;
}

PaddedResults Arguments::traced() const {
  PaddedResults results = plain();
  for (auto& [object, length] : results) {
    if (const auto* value = object.as<Value>()) length = trace_length(*value, call_.operands);
  }
  return results;
}

const Count* Arguments::count_behind(const Object& number) const {
  const auto* value = number.as<Value>();
  const auto found =
      std::ranges::find(counts(), value != nullptr ? *value : Value{}, &Count::value);
  return found == counts().end() ? nullptr : &*found;
}

Length Arguments::length_of(Value size, std::int64_t axis, double room) const {
  const double most = std::max(std::min(bounds_of(size).most, room), 1.0);
  if (most > ir::kMaxElements) return {};
  const auto capacity = static_cast<std::int64_t>(most);
  if (const Count* known = count_behind(size))
    return {axis, narrow(known->length.used, 0, 0, capacity), known->length.is_limited};
  return {axis, lt(arange(graph(), capacity), size)};
}

}  // namespace paddock::pt2::padded_call
