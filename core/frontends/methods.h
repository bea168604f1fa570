// What the front ends share for a file that has several methods.
#pragma once

#include <string>
#include <vector>

#include "core/frontends/frontend.h"

namespace paddock {

struct DeclaredMethod {
  std::string name;
  std::size_t operators = 0;
};

void require_few_methods(std::size_t count);

// Their names, with the main one's first. Refuses a name that is no identifier.
std::vector<std::string> order_methods(std::vector<DeclaredMethod> methods,
                                       const ImportOptions& options);

// The shapes and arrays that are for one of the methods, as if it were the only one.
ImportOptions options_for_method(const ImportOptions& options,
                                 const std::vector<std::string>& methods, std::size_t method);

}  // namespace paddock
