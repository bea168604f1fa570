#include "server/api/transfers.h"

#include <utility>

#include "server/common/refusal.h"

namespace paddock::server {
namespace {

constexpr std::size_t kDownloadPieceBytes = std::size_t{256} << 10;

}  // namespace

StreamQuota::Slot::Slot(StreamQuota& quota, const Caller& caller)
    : quota_(quota), token_id_(caller.token().id()) {
  const std::scoped_lock lock(quota_.mutex_);
  std::size_t& open = quota_.open_[token_id_];
  if (open >= kPerToken) {
    throw Refusal(Refusal::Reason::OverLimit,
                  fmt::format("the caller has {} watches and transfers open; try again when some "
                              "have ended",
                              open));
  }
  ++open;
}

StreamQuota::Slot::~Slot() {
  const std::scoped_lock lock(quota_.mutex_);
  if (--quota_.open_[token_id_] == 0) quota_.open_.erase(token_id_);
}

BlobUpload::BlobUpload(StreamQuota& quota, const Caller& caller, const ProjectBlobs& project_blobs,
                       Terms terms)
    : slot_(quota, caller),
      project_blobs_(project_blobs),
      terms_(std::move(terms)),
      writer_(project_blobs.blobs()) {
  if (terms_.quota == ProjectBlobs::Quota::Enforced) {
    storage_ = project_blobs.storage_for(terms_.holding);
  }
}

void BlobUpload::expect(std::uint64_t bytes) const {
  if (bytes > terms_.max_bytes - writer_.size()) {
    throw Refusal(Refusal::Reason::OverLimit,
                  fmt::format("the file is larger than this daemon's --max-upload of {} bytes",
                              terms_.max_bytes));
  }
  if (storage_ && bytes > 0) require_room_for_file(*storage_, writer_.size() + bytes);
}

void BlobUpload::append(std::string_view bytes) {
  expect(bytes.size());
  writer_.append(bytes);
}

v1::Blob BlobUpload::finish() {
  return project_blobs_.commit(writer_, terms_.holding, terms_.quota);
}

BlobDownload::BlobDownload(StreamQuota& quota, const Caller& caller, const Blobs& blobs,
                           const std::string& sha256)
    : slot_(quota, caller), file_(blobs.open(sha256)) {}

std::string BlobDownload::next_piece() {
  std::string piece(text_of(file_.read(offset_, kDownloadPieceBytes)));
  offset_ += piece.size();
  return piece;
}

}  // namespace paddock::server
