#include "server/process/program_files.h"

#include <fstream>
#include <sstream>
#include <string>

#include "core/support/error.h"
#include "core/support/process.h"
#include "core/support/strings.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// Never the whole prefix, which may be a user's home or project.
void add_prefix(Paths& paths, const fs::path& prefix) {
  for (const char* part : {"bin", "lib", "lib64", "libexec", "pyvenv.cfg", "share/qemu"}) {
    paths.insert(prefix / part);
  }
}

// Empty unless the program is a script.
fs::path interpreter_of(const fs::path& program) {
  constexpr std::size_t kLongestLine = 256;  // As much as Linux reads.
  std::string head(kLongestLine, '\0');
  std::ifstream(program).getline(head.data(), kLongestLine);
  if (!head.starts_with("#!")) return {};
  std::istringstream words(head.substr(2, head.find('\0') - 2));
  std::string name;
  words >> name;
  if (fs::path(name).filename() != "env") return name;
  while (words >> name && (name.starts_with('-') || name.contains('='))) {
  }
  try {
    return find_program(name);
  } catch (const Error&) {
    return {};
  }
}

// The folder of the Python that a virtual environment was made from. Empty for any other prefix.
fs::path home_of_environment(const fs::path& prefix) {
  std::ifstream settings(prefix / "pyvenv.cfg");
  for (std::string line; std::getline(settings, line);) {
    if (line.starts_with("home =")) return trimmed(line.substr(line.find('=') + 1));
  }
  return {};
}

void add_program(Paths& paths, const fs::path& program) {
  if (!program.is_absolute() || !paths.insert(program).second) return;
  const fs::path folder = program.parent_path();
  if (folder.filename() == "shims") paths.insert(folder.parent_path());
  if (folder.filename() == "bin") {
    add_prefix(paths, folder.parent_path());
    add_program(paths, home_of_environment(folder.parent_path()) / "python3");
  }
  // Debian's Python has its sitecustomize.py there.
  if (program.filename().string().starts_with("python3")) paths.insert("/etc" / program.filename());
  std::error_code missing;
  add_program(paths, fs::canonical(program, missing));
  add_program(paths, interpreter_of(program));
}

}  // namespace

Paths system_files() {
  // Not all of /usr: an image often has its application, with its secrets, in /usr/src.
  Paths paths = {"/usr/share",    "/usr/local/share", "/nix/store",
                 "/dev/urandom",  "/etc/ld.so.cache", "/etc/localtime",
                 "/proc/cpuinfo", "/proc/meminfo",    "/sys/devices/system/cpu"};
  for (const char* prefix : {"/", "/usr", "/usr/local"}) add_prefix(paths, prefix);
  return paths;
}

Paths files_of_program(const fs::path& program) {
  Paths paths;
  add_program(paths, fs::absolute(program));
  return paths;
}

}  // namespace paddock::server
