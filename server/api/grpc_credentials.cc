// gRPC's C++ API can only poll the files, and would serve a certificate with the wrong key.
#include "server/api/grpc_credentials.h"

#include <utility>

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

namespace paddock::server {
namespace {

class RenewableCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewableCredentials(std::shared_ptr<Certificate> certificate)
      : certificate_(std::move(certificate)) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE, fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  // gRPC calls this before each handshake, one call at a time.
  static grpc_ssl_certificate_config_reload_status fetch(
      void* context, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewableCredentials*>(context);
    const std::shared_ptr<const TlsIdentity> identity = self.certificate_->refresh();
    if (std::exchange(self.served_, identity) == identity) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }
    const grpc_ssl_pem_key_cert_pair pair{identity->key().c_str(), identity->chain().c_str()};
    // gRPC insists on authorities for clients' certificates, though it asks for none.
    *config = grpc_ssl_server_certificate_config_create(pair.cert_chain, &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  std::shared_ptr<Certificate> certificate_;
  std::shared_ptr<const TlsIdentity> served_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> grpc_credentials(
    std::shared_ptr<Certificate> certificate) {
  if (!certificate) return grpc::InsecureServerCredentials();
  return std::make_shared<RenewableCredentials>(std::move(certificate));
}

}  // namespace paddock::server
