// Fixes the dynamic dimensions of a model's inputs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/frontends/frontend.h"
#include "core/support/error.h"

namespace paddock {

struct DeclaredInput {
  std::string name;
  std::vector<std::optional<std::int64_t>> sizes;  // Nothing for a dynamic one.
};

// `key` is one of the names, or a position such as output_1, of which `kind` is the first word.
std::size_t port_named(const std::vector<std::string>& names, std::string_view kind,
                       const std::string& key);

// For each input, whether it is to become a state.
std::vector<bool> state_inputs(const std::vector<DeclaredInput>& inputs,
                               const ImportOptions& options);

// For each input, its array. Null for a state, or if the options have no arrays.
std::vector<const Array*> given_arrays(const std::vector<DeclaredInput>& inputs,
                                       const ImportOptions& options);

// For each input, the shape of one call that the options state or show, if they do.
std::vector<std::optional<ir::Shape>> given_shapes(const std::vector<DeclaredInput>& inputs,
                                                   const ImportOptions& options);

// Refuses a dynamic dimension.
ir::Shape static_shape(const DeclaredInput& input);

Error wrong_shape(const DeclaredInput& input, const ir::Shape& given);

}  // namespace paddock
