#include "server/steps/lent_blobs.h"

#include <array>
#include <cstring>
#include <mutex>
#include <utility>

#include <sys/socket.h>

#include "core/support/error.h"
#include "core/support/process.h"

namespace paddock::server {
namespace {

constexpr ssize_t kNameBytes = 64;

// One byte, and one descriptor with it.
class Parcel {
 public:
  Parcel() = default;
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  // A step that has gone shows in what is read next.
  void send(int socket, int descriptor) {
    cmsghdr* header = CMSG_FIRSTHDR(&message_);
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    TEMP_FAILURE_RETRY(::sendmsg(socket, &message_, MSG_NOSIGNAL));
  }

  Descriptor receive(int socket) {
    const bool arrived = TEMP_FAILURE_RETRY(::recvmsg(socket, &message_, MSG_CMSG_CLOEXEC)) == 1;
    const cmsghdr* header = CMSG_FIRSTHDR(&message_);
    ensure(arrived && header != nullptr, "the step was not given a blob that it asked for");
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return Descriptor(descriptor);
  }

 private:
  char byte_ = 0;
  iovec data_{.iov_base = &byte_, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{.msg_iov = &data_,
                  .msg_iovlen = 1,
                  .msg_control = control_.data(),
                  .msg_controllen = control_.size()};
};

class BorrowingBlobStore final : public BlobStore {
 public:
  BorrowingBlobStore(int socket, const std::filesystem::path& folder)
      : socket_(socket), own_(folder_blob_store(folder, Durability::Disposable)) {}

  void put(const std::string& sha256, const std::filesystem::path& file) const override {
    own_->put(sha256, file);
  }

  std::optional<DataFile> open(const std::string& sha256) const override {
    if (std::optional<DataFile> file = own_->open(sha256)) return file;
    const std::scoped_lock lock(asking_);
    ::send(socket_, sha256.data(), sha256.size(), MSG_NOSIGNAL);
    return DataFile::duplicate(Parcel().receive(socket_).get());
  }

  std::optional<std::uint64_t> size_of(const std::string& sha256) const override {
    return own_->size_of(sha256);
  }
  void remove(const std::string& sha256) const override { own_->remove(sha256); }
  bool is_remote() const override { return false; }

 private:
  int socket_;
  std::unique_ptr<BlobStore> own_;
  mutable std::mutex asking_;
};

}  // namespace

std::unique_ptr<BlobStore> borrowing_blob_store(int socket, const std::filesystem::path& folder) {
  return std::make_unique<BorrowingBlobStore>(socket, folder);
}

std::vector<v1::Blob> lend_blobs(int socket, const Blobs& blobs, const BlobsByName& allowed) {
  std::vector<v1::Blob> lent;
  for (std::string name(kNameBytes, '\0');
       TEMP_FAILURE_RETRY(::recv(socket, name.data(), name.size(), MSG_WAITALL)) == kNameBytes;) {
    const auto blob = allowed.find(name);
    ensure(blob != allowed.end(), "the compiler asked for a blob that is not its job's");
    Parcel().send(socket, blobs.open(name).descriptor());
    lent.push_back(blob->second);
  }
  return lent;
}

}  // namespace paddock::server
