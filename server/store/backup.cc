#include "server/store/backup.h"

#include <algorithm>

#include <fmt/format.h>

#include "server/common/ids.h"
#include "server/common/log.h"
#include "server/common/refusal.h"
#include "server/store/files.h"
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

// One lost blob should not cost an owner all the others. Retention, too, may have just removed it.
std::size_t copy_blobs(Sql& index, const Blobs& from, const Blobs& to) {
  std::size_t copied = 0;
  for (const Row& row : index.query("SELECT DISTINCT sha256 FROM holdings")) {
    try {
      to.put(from.open(row[0].text()), row[0].text());
      ++copied;
    } catch (const Refusal& refusal) {
      using enum Refusal::Reason;
      if (refusal.reason() != NotFound && refusal.reason() != Damaged) throw;
      log::warning("left out the blob {}: {}", row[0].text(), refusal.what());
    }
  }
  return copied;
}

// Blobs go first, so that an interrupted copy leaves no rows and can be tried again.
Copied copy_service(const Storage& from, const Storage& to) {
  to.database().read(require_empty);
  return from.database().read([&](Sql& source) {
    Copied copied{.blobs = copy_blobs(source, from.blobs(), to.blobs())};
    copied.jobs = to.database().write([&](Sql& sql) { return copy_tables(source, sql); });
    return copied;
  });
}

}  // namespace

Copied back_up(const StorageSettings& service, const fs::path& folder) {
  const fs::path whole = (fs::absolute(folder) / "").lexically_normal().parent_path();
  if (fs::exists(whole)) {
    throw bad_input("{} exists", whole.string()).remedy("Give each backup a new folder.");
  }
  const fs::path partial = whole.string() + ".partial-" + random_id();
  try {
    const Storage source(service, Storage::Role::Reader);
    const Copied copied = copy_service(source, Storage({.folder = partial}));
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
  const Storage source({.folder = folder}, Storage::Role::Reader);
  return copy_service(source, Storage(service));
}

}  // namespace paddock::server
