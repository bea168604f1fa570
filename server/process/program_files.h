// Which files a program needs in order to run. A list may name some that do not exist.
#pragma once

#include <filesystem>
#include <set>

namespace paddock::server {

using Paths = std::set<std::filesystem::path>;

// The system's programs and libraries, and the little of /etc, /proc and /sys that they read.
Paths system_files();

// The program, the code of the environment that it is installed in, and likewise its interpreter.
// That covers virtual environments, pipx, conda, `pip install --user` and pyenv's shims.
Paths files_of_program(const std::filesystem::path& program);

}  // namespace paddock::server
