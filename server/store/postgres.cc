#include <array>
#include <atomic>
#include <charconv>
#include <thread>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <libpq-fe.h>
#include <poll.h>

#include "server/common/refusal.h"
#include "server/store/connection_pool.h"
#include "server/store/database.h"
#include "server/store/inspection.h"
#include "server/store/schema.h"

namespace paddock::server {
namespace {

constexpr std::size_t kPostgresConnections = 8;
constexpr int kTriesOfTransaction = 5;
constexpr Duration kRetryPause{20};
constexpr Duration kListenerPause{100};

// From the catalog pg_type.
constexpr Oid kByteaOid = 17;
constexpr Oid kBigintOid = 20;
constexpr Oid kIntegerOid = 23;
constexpr Oid kTextOid = 25;

// A daemon that freezes in a write must not hold its locks for ever.
constexpr auto kBeginWrite =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'";
constexpr auto kBeginRead = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

// The transaction has been undone, and may well succeed at once if it is run again.
struct Retry : Refusal {
  Retry(const std::string& cause, const std::string& detail)
      : Refusal(Reason::Unavailable, cause, detail) {}
};

// The URL may name several hosts, or one whose address moves. Connections go to whichever takes
// writes.
struct Primary {
  std::string url;
  // Counts the times that a server has turned out to take no more writes. It may still answer
  // reads, with old data, so every connection from before then is made anew.
  std::atomic<std::uint64_t> failovers = 0;
};

using Reply = std::unique_ptr<PGresult, void (*)(PGresult*)>;

Value read_cell(const PGresult* reply, int row, int column) {
  if (PQgetisnull(reply, row, column) != 0) return 0;
  const char* text = PQgetvalue(reply, row, column);
  const Oid type = PQftype(reply, column);
  if (type == kBigintOid || type == kIntegerOid) return std::stoll(text);
  if (type != kByteaOid) return text;
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
  if (!bytes) throw std::bad_alloc();
  return Value::of_bytes({bytes.get(), bytes.get() + size});
}

// No message quotes the URL, which may hold a password.
class PostgresConnection {
 public:
  explicit PostgresConnection(Primary& primary) : primary_(primary), failovers_(primary.failovers) {
    // Later settings win, so the URL may change any of those before it.
    const std::array<const char*, 9> keys = {"connect_timeout",
                                             "tcp_user_timeout",
                                             "keepalives_idle",
                                             "keepalives_interval",
                                             "application_name",
                                             "target_session_attrs",
                                             "dbname",
                                             "client_encoding",
                                             nullptr};
    const std::array<const char*, 9> values = {
        "5", "15000", "5", "5", "paddockd", "read-write", primary.url.c_str(), "UTF8", nullptr};
    handle_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
    if (is_lost()) fail(nullptr);
    PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  }

  PGconn* get() const { return handle_.get(); }
  bool is_lost() const { return PQstatus(handle_.get()) != CONNECTION_OK; }
  bool is_outdated() const { return failovers_ != primary_.failovers; }

  void run_script(const std::string& script) { check(PQexec(handle_.get(), script.c_str())); }

  // The server may have restarted since this connection was last used.
  void begin(const char* script) {
    if (is_outdated()) reconnect();
    try {
      run_script(script);
    } catch (const Refusal&) {
      reconnect();
      run_script(script);
    }
  }

  void roll_back() { PQclear(PQexec(handle_.get(), "ROLLBACK")); }

  Reply run(std::string_view sql, const Values& values) {
    std::vector<std::string> digits(values.size());
    std::vector<Oid> types;
    std::vector<const char*> data;
    std::vector<int> sizes;
    std::vector<int> is_binary;
    for (const Value& value : values) {
      const bool is_integer = value.type() == Value::Type::Integer;
      const bool is_bytes = value.type() == Value::Type::Bytes;
      if (is_integer) digits[types.size()] = std::to_string(value.integer());
      data.push_back(is_integer ? digits[types.size()].c_str() : value.text().c_str());
      types.push_back(is_integer ? kBigintOid : is_bytes ? kByteaOid : kTextOid);
      sizes.push_back(static_cast<int>(value.text().size()));
      is_binary.push_back(is_bytes ? 1 : 0);
    }
    // ILIKE would convert its pattern again for every row.
    const std::string text = boost::replace_all_copy(std::string(sql), "caseless(", "lower(");
    return check(PQexecParams(handle_.get(), text.c_str(), static_cast<int>(values.size()),
                              types.data(), data.data(), sizes.data(), is_binary.data(), 0));
  }

 private:
  void reconnect() {
    failovers_ = primary_.failovers;
    PQreset(handle_.get());
    if (is_lost()) fail(nullptr);
  }

  Reply check(PGresult* result) const {
    Reply reply(result, PQclear);
    const ExecStatusType status = PQresultStatus(result);
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      fail(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    }
    return reply;
  }

  // The codes are in Appendix A of PostgreSQL's manual.
  [[noreturn]] void fail(const char* sql_state) const {
    const std::string detail = boost::trim_copy(std::string(PQerrorMessage(handle_.get())));
    const std::string_view code = sql_state == nullptr ? "08" : sql_state;
    if (code.starts_with("40")) throw Retry("the daemon's database is busy", detail);
    if (code == "25006") {
      if (!is_outdated()) ++primary_.failovers;
      throw Retry("the daemon's database takes no writes", detail);
    }
    if (code == "53100") {
      throw Refusal(Refusal::Reason::OverLimit, "the disk of the daemon's database is full",
                    detail);
    }
    for (const std::string_view passing : {"08", "25P03", "53", "55P03", "57", "58"}) {
      if (!code.starts_with(passing)) continue;
      throw Refusal(Refusal::Reason::Unavailable, "the daemon cannot use its database", detail);
    }
    throw internal_error("cannot use the PostgreSQL database: {}", detail);
  }

  Primary& primary_;
  std::uint64_t failovers_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, PQfinish};
};

class PostgresTransaction final : public Sql {
 public:
  explicit PostgresTransaction(PostgresConnection& connection) : connection_(connection) {}

  void perform(const char* begin, const std::function<void(Sql&)>& body) {
    try {
      connection_.begin(begin);
      body(*this);
      for (const std::string& topic : topics()) execute("SELECT pg_notify('paddock', $1)", {topic});
      connection_.run_script(durability() == Durability::Durable
                                 ? "COMMIT"
                                 : "SET LOCAL synchronous_commit = off; COMMIT");
    } catch (...) {
      connection_.roll_back();
      throw;
    }
  }

  void lock(std::string_view name) override {
    execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", {name});
  }
  using Sql::announce_commit;

 private:
  Outcome run(std::string_view sql, const Values& values) override {
    const Reply reply = connection_.run(sql, values);
    Outcome outcome;
    for (int index = 0; index < PQntuples(reply.get()); ++index) {
      Row& row = outcome.rows.emplace_back();
      for (int column = 0; column < PQnfields(reply.get()); ++column) {
        row.push_back(read_cell(reply.get(), index, column));
      }
    }
    const std::string_view changed = PQcmdTuples(reply.get());
    std::from_chars(changed.begin(), changed.end(), outcome.changed);
    return outcome;
  }

  PostgresConnection& connection_;
};

// Raises what other daemons notify, until the connection is lost or outdated.
void relay_notices(Primary& primary, Signals& signals, const std::stop_token& stop) {
  PostgresConnection connection(primary);
  connection.run_script("LISTEN paddock");
  signals.raise_all();  // For whatever happened while nobody listened.
  while (!stop.stop_requested() && !connection.is_outdated() &&
         PQconsumeInput(connection.get()) != 0) {
    while (PGnotify* notice = PQnotifies(connection.get())) {
      signals.raise(notice->extra);
      PQfreemem(notice);
    }
    pollfd socket{.fd = PQsocket(connection.get()), .events = POLLIN};
    ::poll(&socket, 1, static_cast<int>(kListenerPause.count()));
  }
}

std::size_t version_of(Sql& sql) {
  return static_cast<std::size_t>(sql.query("SELECT MAX(version) FROM migrations")[0][0].integer());
}

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(const std::string& url)
      : primary_{url}, connections_(kPostgresConnections, [this] {
          return std::make_unique<PostgresConnection>(primary_);
        }) {
    migrate();
    listener_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        try {
          relay_notices(primary_, signals(), stop);
        } catch (const std::exception&) {  // Transactions meet the same trouble, and report it.
          std::this_thread::sleep_for(kListenerPause);
        }
      }
    });
  }

 private:
  void migrate() {
    const auto connection = connections_.borrow();
    PostgresTransaction(*connection).perform(kBeginWrite, [&](Sql& sql) {
      sql.lock("migrations");
      sql.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)");
      std::size_t version = version_of(sql);
      for (const std::string_view script : migrations_after(version, "the PostgreSQL database")) {
        connection->run_script(
            boost::replace_all_copy(std::string(script), " TEXT", R"( TEXT COLLATE "C")"));
        sql.execute("INSERT INTO migrations VALUES ($1)", {++version});
      }
    });
  }

  void transact(Access access, const std::function<void(Sql&)>& body) override {
    for (int tries = 1;; ++tries) {
      auto connection = connections_.borrow();
      PostgresTransaction transaction(*connection);
      try {
        transaction.perform(access == Access::Read ? kBeginRead : kBeginWrite, body);
      } catch (const Retry&) {
        if (tries == kTriesOfTransaction) throw;
        // Run again at once, it would meet the same rivals.
        std::this_thread::sleep_for(tries * tries * kRetryPause);
        continue;
      }
      connection.reset();
      transaction.announce_commit(signals());
      return;
    }
  }

  Primary primary_;
  ConnectionPool<PostgresConnection> connections_;
  std::jthread listener_;
};

void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options || !(url.starts_with("postgresql://") || url.starts_with("postgres://"))) {
    throw bad_input("--database is not a PostgreSQL URL")
        .remedy("Give postgresql://USER@HOST/DATABASE, with any odd character percent-encoded.");
  }
}

}  // namespace

std::unique_ptr<Database> open_postgres(const std::string& url) {
  check_url(url);
  return std::make_unique<PostgresDatabase>(url);
}

std::size_t postgres_version(const std::string& url) {
  check_url(url);
  Primary primary{url};
  PostgresConnection connection(primary);
  std::size_t version = 0;
  PostgresTransaction(connection).perform(kBeginRead, [&](Sql& sql) {
    if (sql.first("SELECT 1 WHERE to_regclass('migrations') IS NOT NULL"))
      version = version_of(sql);
  });
  return version;
}

}  // namespace paddock::server
