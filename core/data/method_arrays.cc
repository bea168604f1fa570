#include "core/data/method_arrays.h"

#include <algorithm>

#include <fmt/format.h>

namespace paddock {
namespace {

constexpr std::int64_t kLongestSequence = 1'000'000;
constexpr std::int64_t kWidestName = 256;

// NumPy pads its strings with zeros. No method's name has other letters than ASCII's.
std::string name_in(const ir::Tensor& letters) {
  std::string name;
  for (const std::int64_t letter : letters.ints()) {
    if (letter != 0) name += letter >= ' ' && letter <= '~' ? static_cast<char>(letter) : '?';
  }
  return name;
}

}  // namespace

std::pair<std::size_t, std::string> split_key(const std::string& key,
                                              const std::vector<std::string>& methods) {
  const std::size_t dot = key.find('.');
  const auto method = std::ranges::find(methods, key.substr(0, dot));
  if (dot == std::string::npos || method == methods.end()) return {0, key};
  return {method - methods.begin(), key.substr(dot + 1)};
}

Arrays arrays_of_method(const Arrays& given, const std::vector<std::string>& methods,
                        std::size_t method) {
  Arrays own;
  for (const Array& array : given) {
    auto [owner, key] = split_key(array.key, methods);
    if (owner == method && array.key != kCallsKey)
      own.emplace_back(std::move(key), array.type, array.read);
  }
  return own;
}

std::optional<std::vector<std::uint32_t>> read_sequence(const Arrays& given,
                                                        const std::vector<std::string>& methods) {
  const auto array = std::ranges::find(given, kCallsKey, &Array::key);
  if (array == given.end()) return std::nullopt;
  const ir::Shape& shape = array->type.shape;
  if (array->type.dtype != ir::Dtype::Int32 || shape.size() != 2 || shape[1] > kWidestName) {
    throw bad_input("the array {} holds no list of names", kCallsKey)
        .remedy(fmt::format(R"(Save it as in numpy.savez(path, {}=["{}"], ...).)", kCallsKey,
                            fmt::join(methods, R"(", ")")));
  }
  if (shape[0] < 1 || shape[0] > kLongestSequence)
    throw bad_input("there are {} calls, and a job takes 1 to {}", shape[0], kLongestSequence);
  std::vector<std::uint32_t> sequence;
  for (std::int64_t call = 0; call < shape[0]; ++call) {
    const std::string name = name_in(array->part(call * shape[1], {shape[1]}));
    const auto method = std::ranges::find(methods, name);
    if (method == methods.end()) {
      throw bad_input("call {} is to '{}', which is no method of the model", call, name)
          .remedy(fmt::format("Its methods are {}.", fmt::join(methods, ", ")));
    }
    sequence.push_back(method - methods.begin());
  }
  return sequence;
}

Error within_method(const Error& error, const std::string& method) {
  return Error(error.kind(), error.cause())
      .at(fmt::format("the method {}{}{}", method, error.place().empty() ? "" : ", ",
                      error.place()))
      .remedy(error.advice());
}

}  // namespace paddock
