#include "server/store/backup.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/refusal.h"
#include "server/store/files.h"
#include "server/store/inspection.h"
#include "server/store/schema.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

constexpr int kRowsPerPage = 100;

std::string placeholders(std::size_t count) {
  std::vector<std::string> names;
  while (names.size() < count) names.push_back(fmt::format("${}", names.size() + 1));
  return fmt::format("{}", fmt::join(names, ", "));
}

// A page at a time, as a table may be larger than memory.
void for_each_row(Sql& sql, const Table& table, const std::function<void(const Row&)>& action) {
  const std::size_t key_columns = std::ranges::count(table.key, ',') + 1;
  const std::string beyond = fmt::format("WHERE ({}) > ({})", table.key, placeholders(key_columns));
  for (Values last;;) {
    const std::vector<Row> page =
        sql.query(fmt::format("SELECT * FROM {} {} ORDER BY {} LIMIT {}", table.name,
                              last.empty() ? "" : beyond, table.key, kRowsPerPage),
                  last);
    if (page.empty()) return;
    for (const Row& row : page) action(row);
    last.assign(page.back().begin(), page.back().begin() + key_columns);
  }
}

std::size_t count_rows(Sql& sql, std::string_view table) {
  return sql.query(fmt::format("SELECT COUNT(*) FROM {}", table))[0][0].integer();
}

void require_empty(Sql& sql) {
  for (const std::string_view table : {"jobs", "holdings", "tokens"}) {
    if (count_rows(sql, table) == 0) continue;
    throw bad_input("the service to restore to is not empty: it has {}", table)
        .remedy("Restore to a new --data folder or a new database.");
  }
}

std::size_t copy_tables(Sql& from, Sql& to) {
  require_empty(to);
  // A service that has been emptied still has its own.
  for (const char* table : {"counters", "projects"})
    to.execute(fmt::format("DELETE FROM {}", table));
  for (const Table& table : backed_up_tables()) {
    for_each_row(from, table, [&](const Row& row) {
      to.execute(fmt::format("INSERT INTO {} VALUES ({}) ON CONFLICT DO NOTHING", table.name,
                             placeholders(row.size())),
                 row);
    });
  }
  return count_rows(to, "jobs");
}

// Not every holding has a blob: one may be on its way, or be what a failed step never stored.
std::size_t count_named_by_jobs(Sql& sql, std::set<std::string> blobs) {
  if (blobs.empty()) return 0;
  std::size_t named = 0;
  for_each_row(sql, {"job_bodies", "sequence"}, [&](const Row& row) {
    for (const v1::Blob& blob : blobs_in(row[1].message<v1::Job>()))
      named += blobs.erase(blob.sha256());
  });
  return named;
}

// One lost blob should not cost an owner all the others. Retention, too, may have just removed it.
Copied copy_blobs(Sql& index, const BlobStore& from, const Blobs& to) {
  std::size_t copied = 0;
  std::set<std::string> left_out;
  for (const Row& row : index.query("SELECT DISTINCT sha256 FROM holdings")) {
    const std::string sha256 = checked_sha256(row[0].text());
    try {
      const std::optional<DataFile> file = from.open(sha256);
      if (!file) throw Refusal(Refusal::Reason::NotFound, "it is missing");
      to.put(*file, sha256);
      ++copied;
    } catch (const Refusal& refusal) {
      using enum Refusal::Reason;
      if (refusal.reason() != NotFound && refusal.reason() != Damaged) throw;
      log::warning("left out the blob {}: {}", sha256, refusal.what());
      left_out.insert(sha256);
    }
  }
  return {.blobs = copied, .lost_blobs = count_named_by_jobs(index, std::move(left_out))};
}

void require_data_folder(const fs::path& folder) {
  if (fs::exists(folder / kDatabaseFile)) return;
  throw bad_input("{} is not a data folder: it has no {}", folder.string(), kDatabaseFile);
}

enum class IfOlder : std::uint8_t { Refuse, MigrateCopy };

void check_version(std::size_t version, std::string_view database, IfOlder if_older) {
  if (version == 0) throw bad_input("{} holds no service", database);
  if (migrations_after(version, database).empty() || if_older == IfOlder::MigrateCopy) return;
  throw bad_input("{} is that of an older Paddock, which could not open this one's backup",
                  database)
      .remedy("Run `paddockd backup` of the version that wrote it.");
}

std::unique_ptr<Database> open_source(const StorageSettings& source, const fs::path& scratch,
                                      IfOlder if_older) {
  if (source.is_shared()) {
    check_version(postgres_version(source.postgres_url), "the PostgreSQL database",
                  IfOlder::Refuse);
    return open_postgres(source.postgres_url);
  }
  const fs::path file = source.folder.value_or("") / kDatabaseFile;
  check_version(copy_sqlite(file, scratch / kDatabaseFile), file.string(), if_older);
  return open_sqlite(scratch / kDatabaseFile, Durability::Disposable);
}

// Blobs go first, so that an interrupted copy leaves no rows and can be tried again. The scratch
// folder is a draft, so whoever next opens the destination removes what a failure leaves of it.
Copied copy_service(const StorageSettings& from, const Storage& to, IfOlder if_older) {
  to.database().read(require_empty);
  const fs::path scratch = to.blobs().new_draft_path();
  fs::create_directory(scratch);
  const std::unique_ptr<BlobStore> blobs =
      from.bucket
          ? s3_blob_store(*from.bucket, scratch)
          : folder_blob_store(from.folder.value_or("") / kBlobFolder, Durability::Disposable);
  const Copied all = open_source(from, scratch, if_older)->read([&](Sql& source) {
    Copied copied = copy_blobs(source, *blobs, to.blobs());
    copied.jobs = to.database().write([&](Sql& sql) { return copy_tables(source, sql); });
    return copied;
  });
  to.blobs().discard_drafts();
  return all;
}

}  // namespace

Copied back_up(const StorageSettings& service, const fs::path& folder) {
  const fs::path whole = (fs::absolute(folder) / "").lexically_normal().parent_path();
  if (fs::exists(whole)) {
    throw bad_input("{} exists", whole.string()).remedy("Give each backup a new folder.");
  }
  if (!service.is_shared()) require_data_folder(service.folder.value_or(""));
  const fs::path partial = whole.string() + ".partial-" + random_id();
  try {
    const Copied copied = copy_service(service, Storage({.folder = partial}), IfOlder::Refuse);
    fs::rename(partial, whole);
    sync_path(whole.parent_path());
    return copied;
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(partial, ignored);
    throw;
  }
}

Copied restore(const fs::path& folder, const StorageSettings& service) {
  require_data_folder(folder);
  std::error_code absent;
  if (service.folder && fs::equivalent(folder, *service.folder, absent)) {
    throw bad_input("{} cannot be restored to itself", folder.string())
        .remedy("Give a new --data folder.");
  }
  return copy_service({.folder = folder}, Storage(service), IfOlder::MigrateCopy);
}

}  // namespace paddock::server
