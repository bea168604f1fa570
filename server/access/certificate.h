#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "server/access/identity.h"

namespace paddock::server {

// The identity in a pair of files that may be renewed while the daemon runs. Any thread may call
// it.
class Certificate {
 public:
  // Throws as TlsIdentity does.
  Certificate(std::filesystem::path chain_file, std::filesystem::path key_file);

  // For each new connection: looks at the files again. While they are no valid pair, as halfway
  // through a renewal, the old identity stays.
  std::shared_ptr<const TlsIdentity> refresh();
  std::shared_ptr<const TlsIdentity> current() const;

 private:
  std::filesystem::path chain_file_;
  std::filesystem::path key_file_;
  mutable std::mutex mutex_;
  std::shared_ptr<const TlsIdentity> identity_;
  std::string complaint_;  // The last that was logged.
};

}  // namespace paddock::server
