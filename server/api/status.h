#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace paddock::server {

// How a failed call is reported, over either transport.
struct CallStatus {
  std::string_view name;  // Such as NOT_FOUND.
  int grpc_code = 0;
  unsigned http_status = 0;
  std::string message;
};

// Anything but a Refusal is the daemon's own fault. The log gets what the caller is not told.
CallStatus status_of(const std::exception& error);

}  // namespace paddock::server
