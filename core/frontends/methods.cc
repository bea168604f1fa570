#include "core/frontends/methods.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/data/method_arrays.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"

namespace paddock {
namespace {

constexpr std::size_t kMaxMethods = 32;
constexpr std::size_t kLongestMethodName = 128;

// It goes into keys of arrays, C strings and names of files.
void require_identifier(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!name.empty() && name.size() <= kLongestMethodName && std::ranges::all_of(name, is_plain))
    return;
  throw bad_input("'{}' cannot be the name of a method", name.substr(0, kLongestMethodName))
      .remedy(fmt::format("Use at most {} letters, digits and underscores.", kLongestMethodName));
}

}  // namespace

void require_few_methods(std::size_t count) {
  if (count > kMaxMethods)
    throw unsupported("the model has {} methods, and the most is {}", count, kMaxMethods);
}

std::vector<std::string> order_methods(std::vector<DeclaredMethod> methods,
                                       const ImportOptions& options) {
  std::ranges::sort(methods, {}, &DeclaredMethod::name);
  std::vector<std::string> names;
  for (const DeclaredMethod& method : methods) names.push_back(method.name);
  std::ranges::for_each(names, require_identifier);

  auto main =
      std::ranges::find(names, options.main_method.empty() ? "forward" : options.main_method);
  if (main == names.end() && !options.main_method.empty()) {
    throw bad_input("the model has no method {}", options.main_method)
        .at(option_ref("main-method", options.main_method))
        .remedy(fmt::format("Its methods are {}.", fmt::join(names, ", ")));
  }
  if (main == names.end()) {
    main = names.begin() +
           (std::ranges::max_element(methods, {}, &DeclaredMethod::operators) - methods.begin());
  }
  std::rotate(names.begin(), main, main + 1);
  return names;
}

ImportOptions options_for_method(const ImportOptions& options,
                                 const std::vector<std::string>& methods, std::size_t method) {
  ImportOptions own{.inputs = arrays_of_method(options.inputs, methods, method),
                    .most_unrolled = options.most_unrolled};
  for (const auto& [key, shape] : options.shapes) {
    if (auto [owner, input] = split_key(key, methods); owner == method)
      own.shapes.emplace(std::move(input), shape);
  }
  return own;
}

}  // namespace paddock
