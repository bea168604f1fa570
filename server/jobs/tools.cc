#include "server/jobs/tools.h"

#include <algorithm>

#include "core/support/process.h"
#include "core/support/strings.h"
#include "core/target/cores.h"
#include "server/common/ids.h"
#include "server/common/program.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

// Asking a Python program for its version takes longer than a compile. Every install rewrites its
// launcher, so that file's size and time stand in for the version.
std::string stamp_of(const fs::path& program) {
  std::error_code removed;
  return fmt::format("\n{} {} {}", program.string(), fs::file_size(program, removed),
                     fs::last_write_time(program, removed).time_since_epoch().count());
}

std::vector<fs::path> search_folders() {
  std::vector<fs::path> folders = {installation_folder() / "lib/paddock/venv/bin"};
  for (const std::string& folder : split(environment("PATH"), ':')) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  return folders;
}

}  // namespace

Tools find_tools(const std::vector<fs::path>& folders) {
  Tools tools{.versions = program_version()};
  for (const TargetKind* kind : all_kinds()) {
    const std::string program(kind->tool.program);
    if (program.empty()) continue;
    const auto folder = std::ranges::find_if(
        folders, [&](const fs::path& candidate) { return is_program(candidate / program); });
    if (folder == folders.end()) continue;
    tools.paths[program] = *folder / program;
    tools.versions += stamp_of(*folder / program);
  }
  return tools;
}

Tools installed_tools() {
  Tools tools = find_tools(search_folders());
  // A kit's manifest is written anew whenever any of its files changes.
  std::error_code missing;
  for (const Core& core : all_cores()) {
    for (const RuntimeBuild& build : core.builds) {
      const auto written =
          fs::last_write_time(installed_runtime() / build.name / "manifest.txt", missing);
      tools.versions += fmt::format("\n{}", written.time_since_epoch().count());
    }
  }
  return tools;
}

fs::path installed_runtime() { return installation_folder() / "share/paddock/runtime"; }

std::optional<Error> find_missing_tool(const Target& target, const Tools& tools) {
  const auto& [program, title, package] = target.kind->tool;
  if (program.empty() || tools.paths.contains(std::string(program))) return std::nullopt;
  // One text serves all targets of a kind, so that lists of them show it once.
  return unsupported("{} needs {}, which is not installed where the daemon runs", target.kind->name,
                     title)
      .remedy(
          fmt::format("Run `pipx install {}`, or `make tools` in Paddock's checkout.", package));
}

}  // namespace paddock::server
