#include "server/process/sandbox.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "server/common/log.h"
#include "server/process/call_filter.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// How the harmless variables start.
constexpr auto kAdmittedVariables = std::to_array<std::string_view>(
    {"PATH=", "HOME=", "LANG=", "LC_", "TZ=", "LD_LIBRARY_PATH=", "PYTHON", "PYENV_", "ASDF_",
     "OMP_", "OPENBLAS_", "QEMU_", "ASAN_", "UBSAN_"});

// It has a path on each line, as a folder's name may well have a colon.
constexpr const char* kHiddenVariable = "PADDOCK_SANDBOX_HIDDEN";

bool is_sandbox_on() {
  const std::string setting = environment("PADDOCK_SANDBOX");
  if (setting.empty() || setting == "on" || setting == "off") return setting != "off";
  throw bad_input("PADDOCK_SANDBOX is '{}'", setting).remedy("Set it to on or off.");
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Links are followed anew for each sandbox, since a renewal may point one elsewhere.
Paths real_paths(const Paths& paths) {
  Paths found;
  for (const fs::path& path : paths) {
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    if (!missing) found.insert(real);
  }
  return found;
}

// Landlock cannot make an exception, so a folder around a hidden path is allowed piece by piece.
void allow_all_but(const Landlock& rules, const fs::path& path, const Paths& hidden) {
  if (hidden.contains(path)) return;
  if (std::ranges::none_of(hidden, [&](const fs::path& secret) { return lies_in(secret, path); })) {
    return rules.allow_reading(path);
  }
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, unreadable)) {
    if (!entry.is_symlink()) allow_all_but(rules, entry, hidden);
  }
}

// Root keeps only its way past file modes, as a tool may lie in another user's home.
bool drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  const std::uint32_t kept = sets[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
  sets = {{{.effective = kept, .permitted = kept}}};
  return syscall(SYS_capset, &header, sets.data()) == 0;
}

}  // namespace

Sandbox::Sandbox(Access access) : is_on_(is_sandbox_on()), filters_calls_(is_on_ && has_seccomp()) {
  if (!is_on_ || !has_landlock()) return;
  const Landlock& rules = files_.emplace();
  for (const char* device : {"/dev/null", "/dev/zero"}) rules.allow_writing(device);
  if (access.writable) rules.allow_writing(*access.writable);

  access.readable.merge(system_files());
  access.readable.merge(paths_in_variable("PADDOCK_SANDBOX_PATHS"));
  access.readable.merge(paths_in_variable("LD_LIBRARY_PATH"));
  for (const std::string& path : split(environment(kHiddenVariable), '\n'))
    access.hidden.insert(path);
  const Paths hidden = real_paths(access.hidden);
  for (const fs::path& path : real_paths(access.readable)) allow_all_but(rules, path, hidden);
}

bool Sandbox::admits(std::string_view variable) const {
  return !is_on_ || std::ranges::any_of(kAdmittedVariables, [&](std::string_view start) {
    return variable.starts_with(start);
  });
}

bool Sandbox::enter() const {
  if (!is_on_) return true;
  if (files_) files_->allow_own_status();
  return drop_capabilities() && (!files_ || files_->enter()) &&
         (!filters_calls_ || filter_system_calls());
}

Paths paths_in_variable(const char* name) {
  Paths paths;
  for (const std::string& path : split(environment(name), ':')) {
    if (path.starts_with('/')) paths.insert(path);
  }
  return paths;
}

void hide_from_sandboxes(const fs::path& path) {
  if (path.empty()) return;
  const std::string lines = environment(kHiddenVariable) + fs::absolute(path).string() + '\n';
  ::setenv(kHiddenVariable, lines.c_str(), 1);
}

void warn_of_weak_sandbox() {
  if (!is_sandbox_on()) {
    log::warning("PADDOCK_SANDBOX is off, so a hostile model could reach files and the network");
    return;
  }
  if (!has_landlock()) {
    log::warning(
        "this kernel offers no Landlock, so a hostile model could reach this user's files, and "
        "other jobs' among them; use Linux 5.13 or later with Landlock on");
  }
  if (!has_seccomp()) {
    log::warning("this kernel offers no seccomp, so a hostile model could reach the network");
  }
}

}  // namespace paddock::server
