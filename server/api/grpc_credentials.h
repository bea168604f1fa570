#pragma once

#include <memory>

#include "server/access/certificate.h"

namespace grpc {
class ServerCredentials;
}

namespace paddock::server {

// TLS under whatever the certificate is when a client connects, or none if it is null.
std::shared_ptr<grpc::ServerCredentials> grpc_credentials(std::shared_ptr<Certificate> certificate);

}  // namespace paddock::server
