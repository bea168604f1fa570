#include <utility>

#include <fcntl.h>

#include "server/store/shelf.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

class FolderShelf final : public Shelf {
 public:
  FolderShelf(fs::path folder, Durability durability)
      : folder_(std::move(folder)), durable_(durability == Durability::Durable) {}

  // An equal blob is replaced rather than kept, which mends one that the disk has damaged.
  void put(const std::string& sha256, const fs::path& file) const override {
    if (durable_) Descriptor(file, O_WRONLY).sync();
    std::error_code error;
    fs::rename(file, folder_ / sha256, error);
    if (error) throw file_refusal("rename", file, error);
    if (durable_) Descriptor(folder_, O_RDONLY | O_DIRECTORY).sync();
  }

  std::optional<Descriptor> open(const std::string& sha256) const override {
    if (!size_of(sha256)) return std::nullopt;
    return Descriptor(folder_ / sha256, O_RDONLY);
  }

  std::optional<std::uint64_t> size_of(const std::string& sha256) const override {
    std::error_code absent;
    const std::uint64_t size = fs::file_size(folder_ / sha256, absent);
    return absent ? std::nullopt : std::optional(size);
  }

  void remove(const std::string& sha256) const override {
    std::error_code error;
    fs::remove(folder_ / sha256, error);
    if (error) throw file_refusal("remove", folder_ / sha256, error);
  }

  bool is_remote() const override { return false; }

 private:
  fs::path folder_;
  bool durable_;
};

}  // namespace

std::unique_ptr<Shelf> folder_shelf(const fs::path& folder, Durability durability) {
  return std::make_unique<FolderShelf>(folder, durability);
}

}  // namespace paddock::server
