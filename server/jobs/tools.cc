#include "server/jobs/tools.h"

#include <cstdlib>
#include <sstream>

#include <sys/stat.h>
#include <unistd.h>

#include "server/common/digest.h"
#include "server/common/program.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// Asking a Python program for its version takes longer than a compile. Every install writes its
// launcher anew, so the file's time stands in for the version.
fs::path find_program(const std::vector<fs::path>& folders, const char* name, std::string& stamps) {
  for (const fs::path& folder : folders) {
    fs::path path = folder / name;
    struct stat file{};
    if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    if (::access(path.c_str(), X_OK) != 0) continue;
    stamps += fmt::format("\n{} {} {}.{}", path.string(), file.st_size, file.st_mtim.tv_sec,
                          file.st_mtim.tv_nsec);
    return path;
  }
  return {};
}

std::vector<fs::path> search_folders() {
  std::vector<fs::path> folders = {installation_folder() / "lib/paddock/venv/bin"};
  const char* variable = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::istringstream path(variable == nullptr ? "" : variable);
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

}  // namespace

Tools find_tools(const std::vector<fs::path>& folders) {
  Tools tools{.versions = program_version()};
  tools.vela = find_program(folders, "vela", tools.versions);
  tools.model_converter = find_program(folders, "model-converter", tools.versions);
  return tools;
}

Tools installed_tools() {
  Tools tools = find_tools(search_folders());
  // A kit's manifest is written anew whenever any of its files changes.
  std::error_code missing;
  for (const char* manifest : {"helium/manifest.txt", "dsp/manifest.txt"}) {
    const auto written = fs::last_write_time(installed_runtime() / manifest, missing);
    tools.versions += fmt::format("\n{}", written.time_since_epoch().count());
  }
  return tools;
}

fs::path installed_runtime() { return installation_folder() / "share/paddock/runtime"; }

std::optional<Error> find_missing_tool(const Target& target, const Tools& tools) {
  // One text serves a whole family of targets, so that lists of them show it once.
  const auto missing = [](std::string_view need, std::string_view package) {
    return unsupported("{}, which is not installed where the daemon runs", need)
        .remedy(
            fmt::format("Run `pipx install {}`, or `make tools` in Paddock's checkout.", package));
  };
  if (target.backend == Backend::EthosU && tools.vela.empty()) {
    return missing("Ethos-U needs Arm's Vela", "ethos-u-vela==5.1.0");
  }
  if (target.backend == Backend::Vgf && tools.model_converter.empty()) {
    return missing("VGF needs Arm's model converter", "ai-ml-sdk-model-converter==0.9.0");
  }
  return std::nullopt;
}

}  // namespace paddock::server
