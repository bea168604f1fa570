// A seccomp filter, for what Landlock leaves open.
#pragma once

namespace paddock::server {

bool has_seccomp();

// From now on, neither the calling process nor any that it starts can make a socket, leave its
// process group, change a file's mode, owner or times, or change another process's limits or
// scheduling. It makes only system calls, so it may follow a fork.
[[nodiscard]] bool filter_system_calls();

}  // namespace paddock::server
