// What the rules in padded_call.cc read a call with.
#pragma once

#include <map>

#include "core/frontends/pt2/padded_call.h"

namespace paddock::pt2::padded_call {

using namespace aten;  // NOLINT(google-build-using-namespace): formulas of its operators.

// The ordinary getters, and the lengths of what they return.
class Arguments : public Call {
 public:
  explicit Arguments(PaddedCall& call);

  bool has_padded_operand() const;
  Padded padded(std::string_view name) { return {tensor(name), lengths_.at(name).at(0)}; }
  Padded first() { return padded(name_at(0)); }
  std::vector<Padded> list(std::string_view name);  // Null where it has None.

  // These change what the ordinary decomposition is given, and not what the getters return.
  void set(std::string_view name, const Object& value);
  Value stand_in(Value value, const Length& length);
  // Its entries are looked up, so its length does not pass to the result.
  void forget_length(std::string_view name);

  // What the ordinary decomposition gives, with one length for all of it.
  PaddedResults plain(const Length& length = {}) const;
  Value plain_value() const { return *plain().at(0).object.as<Value>(); }
  // The same, with the lengths that follow from the operands'.
  PaddedResults traced() const;

  std::vector<Count>& counts() const { return call_.counts; }
  const Count* count_behind(const Object& number) const;
  // An export takes it that each suppression keeps two boxes, and fixes the sizes that follow.
  bool follows_suppression() const;
  // As length_of_size, but a count gives the length that it was read from.
  Length length_of(Value size, std::int64_t axis, double room = kInfinity) const;

 private:
  PaddedCall& call_;
  // By name, since x and x[:n] are one value. A list has one for each item.
  std::map<std::string_view, std::vector<Length>> lengths_;
};

}  // namespace paddock::pt2::padded_call
