#pragma once

#include <cstddef>

namespace paddock::server {

// Of a project, model, target, branch, commit, token or device. PostgreSQL indexes only short text.
inline constexpr std::size_t kMaxNameBytes = 256;

}  // namespace paddock::server
