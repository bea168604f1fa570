#include "core/backends/delegates/tool.h"

#include <csignal>
#include <new>
#include <utility>

#include "core/support/data_file.h"
#include "core/support/error.h"
#include "core/support/process.h"

namespace paddock::delegates {
namespace {

std::string last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

// As a shell, the loader or Python says so.
bool lacks_its_own_files(std::optional<int> status, std::string_view last_line) {
  return status == 126 || status == 127 || last_line.contains("Permission denied") ||
         last_line.contains("ModuleNotFoundError") || last_line.contains("ImportError") ||
         last_line.contains("<no Python frame>");
}

}  // namespace

ToolFolder::Outcome ToolFolder::run(const std::vector<std::string>& command) const {
  const DataFile no_input = DataFile::in_memory({});
  const DataFile log = DataFile::temporary();
  // It stays in our process group, so that whoever kills a compile kills the tool too.
  const auto [status, signal] =
      Process({.command = command,
               .descriptors = {no_input.descriptor(), log.descriptor(), log.descriptor()},
               .own_group = false})
          .wait();
  ensure(signal != SIGKILL && signal != SIGXCPU,
         "{} was killed, probably by a limit on memory or time", command[0]);
  std::string last_line = last_line_of(text_of(log.read_all()));
  if (status != 0 && (last_line.contains("MemoryError") || last_line.contains("bad_alloc"))) {
    // The program has our own limit, so this ends as a failed `new` would, and blames no operator.
    folder_.remove();
    if (const std::new_handler handler = std::get_new_handler()) handler();
    throw std::bad_alloc();
  }
  if (status != 0 && lacks_its_own_files(status, last_line)) {
    throw internal_error("{} cannot run: {}", command[0], last_line)
        .remedy("Install it again, or name the folders that it needs in PADDOCK_SANDBOX_PATHS.");
  }
  return {status == 0, std::move(last_line)};
}

}  // namespace paddock::delegates
