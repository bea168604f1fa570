// How an .npz file holds calls to several methods.
//
//   calls          the name of the method that each call is to; without it, all are to the main one
//   step.input_0   an array of the method step, with a row for each of its calls
//   input_0        an array of the main method
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/arrays.h"
#include "core/support/error.h"

namespace paddock {

inline constexpr std::string_view kCallsKey = "calls";

// In all of these, `methods` are their names, with the main one's first.

// The method that a key is for, and the key without that method's name.
std::pair<std::size_t, std::string> split_key(const std::string& key,
                                              const std::vector<std::string>& methods);
// A method's arrays, under the keys that they would have if it were the only one.
Arrays arrays_of_method(const Arrays& given, const std::vector<std::string>& methods,
                        std::size_t method);
// The index of the method that each call is to, if the file says. Throws BadInput.
std::optional<std::vector<std::uint32_t>> read_sequence(const Arrays& given,
                                                        const std::vector<std::string>& methods);

// The error, with the method's name before its place.
Error within_method(const Error& error, const std::string& method);

}  // namespace paddock
