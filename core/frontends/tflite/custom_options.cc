#include "core/frontends/tflite/custom_options.h"

#include <cmath>
#include <vector>

#include <flatbuffers/flexbuffers.h>

#include "core/support/error.h"

namespace paddock::tflite {

CustomOptions::CustomOptions(const fb::Operator& table) {
  const auto* given = table.custom_options();
  constexpr std::size_t kMostBytes = 4096;
  if (given == nullptr || given->size() > kMostBytes) throw bad_input("it has no options");
  const std::vector<std::uint8_t> aligned(given->begin(), given->end());
  if (!flexbuffers::VerifyBuffer(aligned.data(), aligned.size()))
    throw bad_input("its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(aligned).AsMap();
  for (std::size_t i = 0; i < map.size(); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    if (value.IsNumeric() || value.IsBool()) numbers_[map.Keys()[i].AsKey()] = value.AsDouble();
  }
}

double CustomOptions::number(std::string_view name, double fallback) const {
  const auto found = numbers_.find(name);
  const double value = found == numbers_.end() ? fallback : found->second;
  if (!(std::abs(value) <= INT32_MAX)) throw bad_input("its option {} is {}", name, value);
  return value;
}

std::int32_t CustomOptions::integer(std::string_view name, std::int64_t least,
                                    std::int64_t most) const {
  if (!numbers_.contains(name)) throw bad_input("it lacks the option {}", name);
  const auto value = static_cast<std::int32_t>(number(name));
  if (value < least || value > most)
    throw bad_input("its option {} is {}, and must be from {} to {}", name, value, least, most);
  return value;
}

}  // namespace paddock::tflite
