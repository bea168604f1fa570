#include "core/frontends/pt2/padded_arguments.h"

#include <algorithm>

namespace paddock::pt2::padded_call {

Arguments::Arguments(PaddedCall& call)
    : Call(call.graph, call.arguments, call.facts, call.assumptions), call_(call) {
  auto operand = call.operands.begin();
  for (const Argument& argument : call.arguments) {
    const auto* items = argument.value.as<Object::List>();
    for (const Object& item : items != nullptr ? *items : Object::List{argument.value})
      lengths_[argument.name].push_back(item.as<Value>() != nullptr ? operand++->length : Length{});
  }
}

bool Arguments::has_padded_operand() const {
  return std::ranges::any_of(call_.operands, [](const Padded& x) { return bool{x.length}; });
}

std::vector<Padded> Arguments::list(std::string_view name) {
  std::vector<Padded> all;
  for (const Value value : tensors(name)) all.push_back({value, lengths_.at(name).at(all.size())});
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

bool Arguments::follows_suppression() const {
  return std::ranges::any_of(counts(), &Count::is_of_suppression);
}

Length Arguments::length_of(Value size, std::int64_t axis, double room) const {
  const Length length = length_of_size(size, axis, room);
  const Count* known = length ? count_behind(size) : nullptr;
  if (known == nullptr) return length;
  return {axis, narrow(known->length.used, 0, 0, length.used.dim(0)), known->length.is_limited};
}

}  // namespace paddock::pt2::padded_call
