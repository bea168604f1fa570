#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "core/formats/tflite/file.h"

namespace paddock::tflite {

// The numbers and flags in the FlexBuffer of a custom operator. Everything throws BadInput.
class CustomOptions {
 public:
  explicit CustomOptions(const fb::Operator& table);

  // It fits in int32.
  double number(std::string_view name, double fallback = 0) const;
  // One that must be there, and within these bounds.
  std::int32_t integer(std::string_view name, std::int64_t least,
                       std::int64_t most = INT32_MAX) const;

 private:
  std::map<std::string, double, std::less<>> numbers_;
};

}  // namespace paddock::tflite
