#include <cerrno>
#include <map>
#include <mutex>

#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <sqlite3.h>

#include "server/common/refusal.h"
#include "server/store/connection_pool.h"
#include "server/store/database.h"
#include "server/store/files.h"
#include "server/store/inspection.h"
#include "server/store/schema.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

constexpr int kBusyTimeoutMs = 5000;
constexpr std::size_t kSqliteReaders = 4;
constexpr std::size_t kMaxPreparedStatements = 256;

class SqliteConnection {
 public:
  SqliteConnection(std::string file, Durability durability,
                   int mode = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)
      : file_(std::move(file)) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(file_.c_str(), &handle, mode, nullptr);
    handle_.reset(handle);
    check(status);
    // Another process, such as a backup, may hold a lock for a moment.
    sqlite3_busy_timeout(handle, kBusyTimeoutMs);
    run_script(fmt::format("PRAGMA foreign_keys = ON; PRAGMA synchronous = {}",
                           durability == Durability::Durable ? "NORMAL" : "OFF"));
  }

  void run_script(const std::string& script) {
    check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
  }

  std::vector<Row> run(std::string_view sql, const Values& values = {}) {
    const Statement statement(prepare(sql), sqlite3_reset);
    // SQLite takes $2 for a name, and numbers names as they appear.
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement.get()); ++index) {
      const std::size_t number =
          std::stoul(sqlite3_bind_parameter_name(statement.get(), index) + 1);
      check(bind(statement.get(), index, values.at(number - 1)));
    }
    std::vector<Row> rows;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
        row.push_back(read(statement.get(), column));
      }
    }
    check(status);
    return rows;
  }

  std::size_t version() {
    return static_cast<std::size_t>(run("PRAGMA user_version")[0][0].integer());
  }

  std::size_t changes() const { return static_cast<std::size_t>(sqlite3_changes(handle_.get())); }

  // Some failures have rolled back already, and then this one is of no interest.
  void roll_back() { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  sqlite3_stmt* prepare(std::string_view sql) {
    if (const auto found = prepared_.find(sql); found != prepared_.end())
      return found->second.get();
    if (prepared_.size() == kMaxPreparedStatements) prepared_.clear();
    // SQLite's LIKE ignores case by itself.
    const std::string text = boost::replace_all_copy(std::string(sql), "caseless(", "(");
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(handle_.get(), text.c_str(), -1, &statement, nullptr));
    prepared_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  static int bind(sqlite3_stmt* statement, int index, const Value& value) {
    const std::string& data = value.text();
    switch (value.type()) {
      case Value::Type::Integer: return sqlite3_bind_int64(statement, index, value.integer());
      case Value::Type::Text: return sqlite3_bind_text(statement, index, data.c_str(), -1, nullptr);
      case Value::Type::Bytes: break;
    }
    return sqlite3_bind_blob64(statement, index, data.data(), data.size(), nullptr);
  }

  static Value read(sqlite3_stmt* statement, int column) {
    const int type = sqlite3_column_type(statement, column);
    if (type != SQLITE_TEXT && type != SQLITE_BLOB) return sqlite3_column_int64(statement, column);
    const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, column));
    std::string bytes(data, data + sqlite3_column_bytes(statement, column));
    return type == SQLITE_TEXT ? Value(std::move(bytes)) : Value::of_bytes(std::move(bytes));
  }

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    if (status == SQLITE_FULL)
      throw file_refusal("write", file_, {ENOSPC, std::generic_category()});
    const std::string detail = fmt::format("{}: {}", file_, sqlite3_errmsg(handle_.get()));
    if (status == SQLITE_BUSY || status == SQLITE_IOERR) {
      throw Refusal(Refusal::Reason::Unavailable, "the daemon cannot use its database", detail);
    }
    throw internal_error("cannot use the database {}", detail);
  }

  std::string file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
  std::map<std::string, Statement, std::less<>> prepared_;
};

// A write has the database to itself, so it needs no locks.
class SqliteTransaction final : public Sql {
 public:
  explicit SqliteTransaction(SqliteConnection& connection) : connection_(connection) {}

  void perform(std::string_view begin, const std::function<void(Sql&)>& body) {
    connection_.run(begin);
    try {
      body(*this);
      connection_.run("COMMIT");
    } catch (...) {
      connection_.roll_back();
      throw;
    }
  }

  void lock(std::string_view /*name*/) override {}
  using Sql::announce_commit;
  using Sql::durability;

 private:
  Outcome run(std::string_view sql, const Values& values) override {
    constexpr std::string_view kLocking = "FOR UPDATE";
    if (sql.ends_with(kLocking)) sql.remove_suffix(kLocking.size());
    return {.rows = connection_.run(sql, values), .changed = connection_.changes()};
  }

  SqliteConnection& connection_;
};

class SqliteDatabase final : public Database {
 public:
  SqliteDatabase(const std::string& file, Durability durability)
      : writer_(file, durability),
        readers_(
            kSqliteReaders,
            [file, durability] { return std::make_unique<SqliteConnection>(file, durability); }),
        log_path_(file + "-wal") {
    migrate(file);
    if (durability == Durability::Durable) log_ = open_file(log_path_, O_RDONLY);
  }

 private:
  void migrate(const std::string& file) {
    migrations_after(writer_.version(), file);  // Refuses a newer one before anything changes.
    writer_.run_script("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216");
    SqliteTransaction(writer_).perform("BEGIN IMMEDIATE", [&](Sql&) {
      for (const std::string_view script : migrations_after(writer_.version(), file)) {
        // Only an INTEGER primary key is SQLite's rowid.
        writer_.run_script(boost::replace_all_copy(std::string(script), "BIGINT", "INTEGER"));
        writer_.run_script(fmt::format("PRAGMA user_version = {}", writer_.version() + 1));
      }
    });
  }

  void transact(Access access, const std::function<void(Sql&)>& body) override {
    if (access == Access::Read) {
      SqliteTransaction(*readers_.borrow()).perform("BEGIN", body);
      return;
    }
    SqliteTransaction transaction(writer_);
    {
      const std::scoped_lock lock(writing_);
      transaction.perform("BEGIN IMMEDIATE", body);
    }
    // This is what `synchronous = FULL` does, but outside the lock, so that commits which come
    // together wait for the disk together.
    if (log_ && transaction.durability() == Durability::Durable) sync_file(*log_, log_path_);
    transaction.announce_commit(signals());
  }

  std::mutex writing_;
  SqliteConnection writer_;
  ConnectionPool<SqliteConnection> readers_;
  std::string log_path_;
  std::optional<DataFile> log_;  // The write-ahead log, which lasts as long as the writer.
};

// SQLite keeps this index of the log for as long as any process has the database open.
bool may_be_open(const std::string& file) { return fs::exists(file + "-shm"); }

// Even to read a closed database, SQLite would create files beside it.
bool copy_if_closed(const std::string& file, const std::string& copy) {
  if (may_be_open(file)) return false;
  for (const char* suffix : {"", "-wal"}) {
    if (!fs::exists(file + suffix)) continue;
    std::error_code error;
    fs::copy_file(file + suffix, copy + suffix, error);
    if (error) throw file_refusal("copy", file + suffix, error);
    fs::permissions(copy + suffix, fs::perms::owner_write, fs::perm_options::add);
  }
  if (!may_be_open(file)) return true;
  for (const char* suffix : {"", "-wal"}) fs::remove(copy + suffix);
  return false;
}

}  // namespace

std::size_t copy_sqlite(const fs::path& file, const fs::path& copy) {
  const std::string original = fs::canonical(file);
  if (!copy_if_closed(original, copy)) {
    SqliteConnection(original, Durability::Disposable, SQLITE_OPEN_READONLY)
        .run("VACUUM INTO $1", {copy.string()});
  }
  return SqliteConnection(copy, Durability::Disposable).version();
}

std::unique_ptr<Database> open_sqlite(const fs::path& file, Durability durability) {
  return std::make_unique<SqliteDatabase>(fs::weakly_canonical(fs::absolute(file)).string(),
                                          durability);
}

}  // namespace paddock::server
