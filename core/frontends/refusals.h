// A front end goes on past an operator that it must refuse, so that one error can list them all.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/ir/origin.h"
#include "core/support/error.h"

namespace paddock {

class Refusals {
 public:
  void add(const std::string& op, const ir::Origin& origin, const Error& error);
  bool empty() const { return refusals_.empty(); }
  // `manual` is the page that says what a model may contain.
  void throw_if_any(std::string_view manual) const;
  // The same, but a lone refusal is thrown as it was.
  void throw_one_or_all(std::string_view manual) const;

 private:
  struct Refusal {
    std::string op;
    std::string cause;
    std::string remedy;
    std::vector<std::string> places;
    std::unordered_set<std::string> seen;
  };

  std::vector<Refusal> refusals_;
};

}  // namespace paddock
