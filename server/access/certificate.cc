#include "server/access/certificate.h"

#include <utility>

#include <openssl/err.h>

#include "core/support/error.h"
#include "core/support/file.h"
#include "server/common/log.h"

namespace paddock::server {

Certificate::Certificate(std::filesystem::path chain_file, std::filesystem::path key_file)
    : chain_file_(std::move(chain_file)),
      key_file_(std::move(key_file)),
      identity_(std::make_shared<TlsIdentity>(chain_file_, key_file_)) {}

std::shared_ptr<const TlsIdentity> Certificate::refresh() {
  const std::scoped_lock lock(mutex_);
  try {
    if (text_of(read_file(chain_file_)) != identity_->chain() ||
        text_of(read_file(key_file_)) != identity_->key()) {
      identity_ = std::make_shared<TlsIdentity>(chain_file_, key_file_);
      log::info("took the new certificate in {}", chain_file_.string());
    }
    complaint_.clear();
  } catch (const std::exception& error) {
    ERR_clear_error();  // This thread's next handshake would take them for its own.
    if (std::exchange(complaint_, error.what()) != error.what()) {
      log::warning("kept the old certificate: {}", complaint_);
    }
  }
  return identity_;
}

std::shared_ptr<const TlsIdentity> Certificate::current() const {
  const std::scoped_lock lock(mutex_);
  return identity_;
}

}  // namespace paddock::server
