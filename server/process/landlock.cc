#include "server/process/landlock.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/support/error.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// Debian 12's headers are older than these three.
constexpr std::uint64_t kTruncate = 1 << 14;
constexpr std::uint64_t kScopeSignals = 1 << 1;
struct RulesetAttributes {
  std::uint64_t handled_file_rights = 0;
  std::uint64_t handled_network_rights = 0;
  std::uint64_t scopes = 0;
};

constexpr long kVersionWithScopes = 6;

long landlock_version() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

// The first three versions each added rights over files, in consecutive bits.
std::uint64_t rights_that_the_kernel_knows() {
  return (2 * kTruncate - 1) >> std::max(3 - landlock_version(), 0L);
}

}  // namespace

bool has_landlock() { return landlock_version() >= 1; }

Landlock::Landlock() : known_rights_(rights_that_the_kernel_knows()) {
  const RulesetAttributes attributes{
      .handled_file_rights = known_rights_,
      .scopes = landlock_version() >= kVersionWithScopes ? kScopeSignals : 0};
  ruleset_ = Descriptor(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  ensure(ruleset_.get() >= 0, "cannot use Landlock: {}", std::generic_category().message(errno));
}

void Landlock::allow_reading(const fs::path& path) const {
  allow(path, LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                  (fs::is_directory(path) ? LANDLOCK_ACCESS_FS_READ_DIR : 0));
}

void Landlock::allow_writing(const fs::path& path) const {
  // With a link, a job could have the process that collects its files read or write any file.
  constexpr std::uint64_t kSpecialFiles =
      LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_CHAR |
      LANDLOCK_ACCESS_FS_MAKE_BLOCK;
  allow(path, fs::is_directory(path)
                  ? known_rights_ & ~kSpecialFiles
                  : LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);
}

void Landlock::allow_own_status() const {
  add_rule("/proc/self", LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR);
}

bool Landlock::enter() const {
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_landlock_restrict_self, ruleset_.get(), 0) == 0;
}

bool Landlock::add_rule(const char* path, std::uint64_t rights) const {
  const Descriptor file(open(path, O_PATH | O_CLOEXEC));
  const landlock_path_beneath_attr rule{.allowed_access = rights, .parent_fd = file.get()};
  return file.get() >= 0 &&
         syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

void Landlock::allow(const fs::path& path, std::uint64_t rights) const {
  const bool added = add_rule(path.c_str(), rights);
  ensure(added, "cannot give access to {}: {}", path.string(),
         std::generic_category().message(errno));
}

}  // namespace paddock::server
