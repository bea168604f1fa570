#include "server/store/blobs.h"

#include <utility>

#include <fcntl.h>

#include "core/support/error.h"
#include "server/common/ids.h"
#include "server/common/refusal.h"
#include "server/store/files.h"
#include "transport/sha256.h"

namespace paddock::server {

namespace fs = std::filesystem;

namespace {

bool is_sha256(const std::string& text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

std::string checked_sha256(const std::string& text) {
  if (!is_sha256(text)) {
    throw Refusal(Refusal::Reason::Invalid, "a blob's name is 64 lower-case hexadecimal digits");
  }
  return text;
}

Blobs::Writer::Writer(const Blobs& blobs)
    : blobs_(blobs),
      draft_(blobs.new_draft_path()),
      file_(open_file(draft_, O_WRONLY | O_CREAT | O_EXCL)) {}

Blobs::Writer::~Writer() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void Blobs::Writer::append(std::string_view bytes) {
  append_to_file(file_, draft_, bytes);
  hash_.add(bytes);
  size_ += bytes.size();
}

v1::Blob Blobs::Writer::commit(const std::string& expected_sha256,
                               const std::function<void(const v1::Blob&)>& admit) {
  v1::Blob blob;
  blob.set_sha256(hash_.finish());
  blob.set_size_bytes(size_);
  if (!expected_sha256.empty() && checked_sha256(expected_sha256) != blob.sha256()) {
    throw Refusal(Refusal::Reason::Damaged, fmt::format("the bytes have the hash {}, not {}",
                                                        blob.sha256(), expected_sha256));
  }
  if (admit) admit(blob);
  if (blobs_.announce_) {
    open_file(blobs_.drafts_ / blob.sha256(), O_WRONLY | O_CREAT);
    blobs_.announce_(blob);
  }
  blobs_.store_->put(blob.sha256(), draft_);
  return blob;
}

Blobs::Blobs(fs::path folder, Durability durability, std::unique_ptr<BlobStore> store)
    : folder_(std::move(folder)),
      durability_(durability),
      store_(store ? std::move(store) : folder_blob_store(folder_, durability)),
      drafts_(folder_ / "drafts") {
  fs::create_directories(drafts_);
}

void Blobs::track_writes(fs::path drafts, std::function<void(const v1::Blob&)> announce) {
  drafts_ = std::move(drafts);
  announce_ = std::move(announce);
  fs::create_directory(drafts_);
}

v1::Blob Blobs::put(std::string_view bytes) const {
  Writer writer(*this);
  writer.append(bytes);
  return writer.commit();
}

v1::Blob Blobs::put(const DataFile& file, const std::string& expected_sha256) const {
  Writer writer(*this);
  file.for_each_part([&](ByteView part) { writer.append(text_of(part)); });
  return writer.commit(expected_sha256);
}

bool Blobs::contains(const v1::Blob& blob) const {
  return store_->size_of(checked_sha256(blob.sha256())) == blob.size_bytes();
}

DataFile Blobs::open(const std::string& sha256) const {
  std::optional<DataFile> file = store_->open(checked_sha256(sha256));
  if (!file) throw Refusal(Refusal::Reason::NotFound, "there is no blob " + sha256);
  return *std::move(file);
}

DataFile Blobs::open_verified(const v1::Blob& blob) const {
  DataFile file = open(blob.sha256());
  const bool is_intact = sha256_of(file) == blob.sha256();
  if (is_intact && file.size() == blob.size_bytes()) return file;
  // Clients skip the upload of a blob that exists, so it is replaced only if it is removed.
  if (!is_intact) remove(blob.sha256());
  throw internal_error("the stored blob {} is damaged", blob.sha256())
      .remedy("Submit the job again without the cache, and check the daemon's disk.");
}

void Blobs::remove(const std::string& sha256) const { store_->remove(checked_sha256(sha256)); }

fs::path Blobs::new_draft_path() const { return drafts_ / random_id(); }

std::vector<std::string> Blobs::noted_blobs() const {
  std::vector<std::string> names;
  for (const auto& draft : fs::directory_iterator(drafts_)) {
    std::error_code is_no_folder;
    for (const auto& note : fs::directory_iterator(draft, is_no_folder)) {
      if (is_sha256(note.path().filename())) names.push_back(note.path().filename());
    }
  }
  return names;
}

void Blobs::discard_drafts() const {
  std::error_code ignored;  // What a step has made unremovable must not stop the daemon.
  for (const auto& draft : fs::directory_iterator(drafts_)) fs::remove_all(draft, ignored);
}

}  // namespace paddock::server
