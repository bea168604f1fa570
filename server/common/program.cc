#include "server/common/program.h"

#include <csignal>
#include <cstdio>

#include "core/support/error.h"

namespace paddock::server {

std::filesystem::path installation_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

int run_program(std::string_view name, const std::function<int()>& body) {
  // A reader of the log that goes away must not take the program with it.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A file over `ulimit -f` is then an error that can be reported.
  try {
    return body();
  } catch (const std::exception& error) {
    std::fputs(fmt::format("{}: {}\n", name, error.what()).c_str(), stderr);
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool usage = ours != nullptr && ours->kind() == ErrorKind::BadInput;
    return usage ? kBadUsageStatus : kServiceFailedStatus;
  }
}

}  // namespace paddock::server
