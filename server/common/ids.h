#pragma once

#include <string>

namespace paddock::server {

// 16 hexadecimal digits that no other run of any daemon will draw.
std::string random_id();

// The name of this host and the id of this process, such as rack-2-4711.
std::string process_name();

// The release and a hash of the running executable, such as 0.1.0+5be0ff8a41c2.
std::string program_version();

}  // namespace paddock::server
