#include "core/support/temporary_folder.h"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "core/support/error.h"

namespace paddock {

TemporaryFolder::TemporaryFolder() {
  std::string name =
      std::filesystem::absolute(std::filesystem::temp_directory_path() / "paddock-XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    throw internal_error("cannot make {}: {}", name, std::generic_category().message(errno));
  }
  path_ = name;
}

void TemporaryFolder::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace paddock
