#include "server/store/storage.h"

#include <fcntl.h>
#include <sys/file.h>

#include "server/common/ids.h"
#include "server/store/files.h"
#include "transport/sha256.h"

namespace paddock::server {

namespace fs = std::filesystem;

namespace {

fs::path temporary_path() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  if (error) {
    throw bad_input("there is no folder for temporary files: {}", error.message())
        .remedy("Set TMPDIR to a folder that exists.");
  }
  return parent / ("paddockd-" + random_id());
}

// The kernel drops the lock when its holder dies, so a crash never leaves a stale one.
DataFile lock_folder(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) {
    throw bad_input("cannot create the data folder {}: {}", path.string(), error.message());
  }
  DataFile lock = open_file(path / "lock", O_RDWR | O_CREAT);
  if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    throw bad_input("another paddockd is using the data folder {}", path.string())
        .remedy("Stop that daemon, or give this one another --data folder.");
  }
  return lock;
}

}  // namespace

Storage::Folder::Folder(const StorageSettings& settings)
    : path_(fs::absolute(settings.folder ? *settings.folder : temporary_path())),
      durability_(settings.folder ? Durability::Durable : Durability::Disposable),
      lock_(lock_folder(path_)) {}

Storage::Folder::~Folder() {
  std::error_code ignored;
  if (durability_ == Durability::Disposable) fs::remove_all(path_, ignored);
}

Storage::Storage(const StorageSettings& settings)
    : folder_(settings),
      database_(settings.is_shared()
                    ? open_postgres(settings.postgres_url)
                    : open_sqlite(folder_.path() / kDatabaseFile, folder_.durability())),
      blobs_(folder_.path() / kBlobFolder, folder_.durability(),
             settings.bucket ? s3_blob_store(*settings.bucket, folder_.path()) : nullptr),
      project_blobs_(*database_, blobs_, wall_time, Quotas(settings.project_quota)) {
  project_blobs_.release_strays(blobs_.noted_blobs());
  blobs_.discard_drafts();
  if (settings.folder || settings.is_shared()) check_that_blobs_belong(settings);
}

// Daemons that shared a database but not its blobs would fail each other's jobs. So the first
// leaves a mark among the blobs, and the others look for it.
void Storage::check_that_blobs_belong(const StorageSettings& settings) const {
  v1::Blob mark;
  mark.set_sha256(sha256(kMarkerBlob));
  mark.set_size_bytes(kMarkerBlob.size());
  database_->write([&](Sql& sql) {
    const bool is_first =
        sql.execute("INSERT INTO counters VALUES ('marks', 1) ON CONFLICT DO NOTHING") == 1;
    if (blobs_.contains(mark)) return;
    if (!is_first && (settings.is_shared() || settings.bucket)) {
      throw bad_input("the database's blobs are not in {}",
                      settings.bucket ? settings.bucket->url() : blobs_.folder().string())
          .remedy(
              "Give every daemon of a database the same --blobs. To move a service, use `paddockd "
              "backup` and `paddockd restore`.");
    }
    blobs_.put(kMarkerBlob);
  });
}

}  // namespace paddock::server
