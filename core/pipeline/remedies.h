// What a user could change to make a program fit. Each change is compiled before it is offered.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/pipeline/compile.h"

namespace paddock {

struct Remedy {
  std::string title;
  std::vector<quantize::OptionValue> options;
  std::string obstacle;  // Why it is not enough. Empty if the program then fits.
  std::uint64_t ram_bytes = 0;
  std::optional<std::uint64_t> ram_capacity_bytes;
  std::optional<std::uint64_t> flash_bytes;
  std::optional<std::uint64_t> flash_capacity_bytes;
  std::optional<double> sqnr_db;
};

// `misfit` is what compile() made of the other arguments. Those that fit come first: changes to the
// program, then more room, then other boards from the smallest up.
std::vector<Remedy> try_remedies(const Compilation& misfit, const CompileOptions& options,
                                 const UserData& data, const std::function<Bytes()>& read_model);

}  // namespace paddock
