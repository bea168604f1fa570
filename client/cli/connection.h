#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "client/cli/job_flags.h"
#include "client/client.h"
#include "client/private_daemon.h"

namespace paddock::cli {

// The paddockd beside this program. A client-only install has none.
std::optional<std::string> find_daemon_program();

// A client that shows its progress on the terminal. Ctrl-C makes its calls throw client::Stopped.
class Connection {
 public:
  // To the daemon that the flags name, which they must.
  explicit Connection(const DaemonFlags& flags);
  // Or, if they name none, to a private one with that many workers.
  Connection(const DaemonFlags& flags, int private_workers);

  client::Client& client() { return *client_; }

  v1::Blob upload(const std::string& project, const std::string& name, const DataFile& contents);
  DataFile download(const v1::Job& job, const v1::File& file);
  // Returns the job once it has finished.
  v1::Job await(const v1::Job& job);

 private:
  std::optional<client::PrivateDaemon> daemon_;
  std::optional<client::Client> client_;  // Closes first: the daemon would wait for its channel.
};

// Completes a command that only calls a daemon. `Flags` has a member `daemon`.
template <typename Flags>
Command daemon_command(Command command, const std::shared_ptr<Flags>& flags,
                       void (*act)(const Flags&)) {
  add_daemon_flags(command.group(), flags->daemon);
  command.action = [flags, act] {
    act(*flags);
    return ExitStatus::Success;
  };
  return command;
}

}  // namespace paddock::cli
