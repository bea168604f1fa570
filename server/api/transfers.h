// Streaming uploads and downloads, and the quota on open streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "server/access/caller.h"
#include "server/store/project_blobs.h"

namespace paddock::server {

// Each open stream holds a thread or a file, so no token may have them all. Any thread may call it.
class StreamQuota {
 public:
  static constexpr std::size_t kPerToken = 1024;

  class Slot {
   public:
    // Throws a Refusal if the caller has used up its quota.
    Slot(StreamQuota& quota, const Caller& caller);
    ~Slot();
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;

   private:
    StreamQuota& quota_;
    std::string token_id_;
  };

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> open_;
};

// Leaves nothing behind unless it is finished.
class BlobUpload {
 public:
  struct Terms {
    Holding holding;  // Of any hash, if it has none.
    std::uint64_t max_bytes = 0;
    ProjectBlobs::Quota quota = ProjectBlobs::Quota::Enforced;
  };

  BlobUpload(StreamQuota& quota, const Caller& caller, const ProjectBlobs& project_blobs,
             Terms terms);

  // Throws a Refusal if so many more bytes would be too many.
  void expect(std::uint64_t bytes) const;
  void append(std::string_view bytes);
  v1::Blob finish();

 private:
  StreamQuota::Slot slot_;
  const ProjectBlobs& project_blobs_;
  Terms terms_;
  std::optional<v1::Project> storage_;  // As it was at the start, if the upload has to fit in it.
  Blobs::Writer writer_;
};

class BlobDownload {
 public:
  BlobDownload(StreamQuota& quota, const Caller& caller, const Blobs& blobs,
               const std::string& sha256);

  std::uint64_t size() const { return file_.size(); }
  // Empty at the end.
  std::string next_piece();

 private:
  StreamQuota::Slot slot_;
  DataFile file_;
  std::size_t offset_ = 0;
};

}  // namespace paddock::server
