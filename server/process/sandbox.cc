#include "server/process/sandbox.h"

#include <algorithm>
#include <array>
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

bool is_sandbox_on() {
  const std::string setting = environment("PADDOCK_SANDBOX");
  if (setting.empty() || setting == "on" || setting == "off") return setting != "off";
  throw bad_input("PADDOCK_SANDBOX is '{}'", setting).remedy("Set it to on or off.");
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Landlock cannot make an exception, so a folder around the hidden one is allowed piece by piece.
void allow_all_but(const Landlock& rules, const fs::path& path, const fs::path& hidden) {
  if (!lies_in(hidden, path)) return rules.allow_reading(path);
  if (path == hidden) return;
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
  for (const char* list : {"PADDOCK_SANDBOX_PATHS", "LD_LIBRARY_PATH", "PYTHONPATH"}) {
    for (const std::string& path : split(environment(list), ':')) {
      if (path.starts_with('/')) access.readable.insert(path);
    }
  }
  const fs::path hidden = access.hidden ? fs::canonical(*access.hidden) : fs::path();
  for (const fs::path& path : access.readable) {
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    if (!missing) allow_all_but(rules, real, hidden);
  }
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
