// Files named by the SHA-256 of their contents. project_blobs.h says who may use which.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/bytes.h"
#include "core/support/data_file.h"
#include "paddock/v1/job.pb.h"
#include "server/store/blob_store.h"
#include "transport/sha256.h"

namespace paddock::server {

// Throws a Refusal unless it could be a blob's name.
std::string checked_sha256(const std::string& text);

// A blob is either whole or absent, whenever its writer dies. Any number of threads and processes
// may use the same blobs.
class Blobs {
 public:
  // Streams to a draft on the local disk, and leaves nothing behind unless it is committed.
  class Writer {
   public:
    explicit Writer(const Blobs& blobs);
    ~Writer();
    Writer(const Writer&) = delete;
    Writer& operator=(const Writer&) = delete;

    void append(std::string_view bytes);
    std::uint64_t size() const { return size_; }
    // Bytes that lack the expected hash, if one is given, are a Refusal.
    // So is whatever `admit` throws, which sees the blob before the store does.
    v1::Blob commit(const std::string& expected_sha256 = {},
                    const std::function<void(const v1::Blob&)>& admit = {});

   private:
    const Blobs& blobs_;
    std::filesystem::path draft_;
    DataFile file_;
    Sha256 hash_;
    std::uint64_t size_ = 0;
  };

  // The folder holds the drafts, and the blobs too unless another store is given.
  Blobs(std::filesystem::path folder, Durability durability, std::unique_ptr<BlobStore> store = {});

  const std::filesystem::path& folder() const { return folder_; }
  Durability durability() const { return durability_; }
  bool is_remote() const { return store_->is_remote(); }

  v1::Blob put(std::string_view bytes) const;
  v1::Blob put(ByteView bytes) const { return put(text_of(bytes)); }
  v1::Blob put(const DataFile& file, const std::string& expected_sha256 = {}) const;
  // True if it is there, with that size.
  bool contains(const v1::Blob& blob) const;
  // Throws a Refusal if there is no such blob.
  DataFile open(const std::string& sha256) const;
  // Both throw if the contents no longer match the name.
  DataFile open_verified(const v1::Blob& blob) const;
  Bytes read(const v1::Blob& blob) const { return open_verified(blob).read_all(); }
  void remove(const std::string& sha256) const;
  // Throws if the store does not answer.
  void check_reach() const { store_->size_of(sha256({})); }

  // For a process that may be killed, so that another can clear up after it: its drafts go to a
  // folder of its own. With `announce`, it notes each blob there and announces it before storing
  // it.
  void track_writes(std::filesystem::path drafts, std::function<void(const v1::Blob&)> announce);
  std::filesystem::path new_draft_path() const;
  // The names of the blobs that killed writers noted, and so may have stored.
  std::vector<std::string> noted_blobs() const;
  // Removes what else they left. No other process may be writing.
  void discard_drafts() const;

 private:
  std::filesystem::path folder_;
  Durability durability_;
  std::unique_ptr<BlobStore> store_;
  std::filesystem::path drafts_;
  std::function<void(const v1::Blob&)> announce_;
};

}  // namespace paddock::server
