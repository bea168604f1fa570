// Looks at a database without changing it, whereas opening one migrates it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace paddock::server {

// Copies one moment's state to a new file, and returns its version. A daemon may be using the
// original, or its folder may be read-only.
std::size_t copy_sqlite(const std::filesystem::path& file, const std::filesystem::path& copy);

// Zero if no daemon has used the database.
std::size_t postgres_version(const std::string& url);

}  // namespace paddock::server
