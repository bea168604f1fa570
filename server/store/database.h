// The SQL database that holds all of a service's state: SQLite or PostgreSQL.
//
// Statements are written once, in what both engines take, with $1, $2, ... for their values. To
// ignore case, they say `caseless(text) LIKE pattern`, with a pattern in lower case. Each domain
// keeps its own queries; schema.cc has the tables.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/support/error.h"
#include "server/common/clock.h"
#include "server/store/durability.h"
#include "server/store/signals.h"

namespace paddock::server {

// A parameter, or a cell of a result. No column holds NULL; that of an empty MAX or an outer join
// reads as zero or as empty.
class Value {
 public:
  enum class Type : std::uint8_t { Integer, Text, Bytes };

  // Booleans and enumerators too.
  template <typename Number>
    requires std::is_integral_v<Number> || std::is_enum_v<Number>
  Value(Number number) : integer_(static_cast<std::int64_t>(number)) {}
  Value(WallTime time) : integer_(to_microseconds(time)) {}
  // Text with a NUL in it is a Refusal, as PostgreSQL cannot hold it.
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  template <typename Message>
    requires requires(const Message& message) { message.SerializeAsString(); }
  Value(const Message& message) : type_(Type::Bytes), data_(message.SerializeAsString()) {}
  static Value of_bytes(std::string bytes);

  Type type() const { return type_; }
  std::int64_t integer() const { return integer_; }
  WallTime time() const { return from_microseconds(integer_); }
  // Or the bytes.
  const std::string& text() const { return data_; }
  template <typename Message>
  Message message() const {
    Message message;
    ensure(message.ParseFromString(data_), "the database holds a damaged {}",
           message.GetTypeName());
    return message;
  }

 private:
  Type type_ = Type::Integer;
  std::int64_t integer_ = 0;
  std::string data_;
};

using Values = std::vector<Value>;
using Row = std::vector<Value>;

// For a statement that is built up: adds the value, and returns its placeholder, such as "$3".
std::string placeholder(Values& values, Value value);

// One transaction. A database that is out of reach or out of space throws a Refusal, and any other
// failure an Error.
class Sql {
 public:
  virtual ~Sql() = default;

  // In a write, a SELECT may end with FOR UPDATE to lock its rows.
  std::vector<Row> query(std::string_view sql, const Values& values = {}) {
    return run(sql, values).rows;
  }
  std::optional<Row> first(std::string_view sql, const Values& values = {});
  // The first column of the first row.
  template <typename Message>
  std::optional<Message> first_message(std::string_view sql, const Values& values) {
    const std::optional<Row> row = first(sql, values);
    return row ? std::optional(row->front().message<Message>()) : std::nullopt;
  }
  // Returns how many rows it changed.
  std::size_t execute(std::string_view sql, const Values& values = {}) {
    return run(sql, values).changed;
  }

  // Waits for every other transaction that has locked this name. For data with no row to lock.
  virtual void lock(std::string_view name) = 0;
  // On commit, wakes the topic's subscribers in every daemon.
  void notify(std::string topic);
  // For side effects, such as logging, that a retry must not repeat or a rollback leave behind.
  void after_commit(std::function<void()> action) { actions_.push_back(std::move(action)); }
  // A disposable commit returns before the disk has it. It survives the daemon, and only a power
  // cut or a crash of the database can undo it.
  void set_durability(Durability durability) { durability_ = durability; }

 protected:
  struct Outcome {
    std::vector<Row> rows;
    std::size_t changed = 0;
  };

  virtual Outcome run(std::string_view sql, const Values& values) = 0;

  const std::vector<std::string>& topics() const { return topics_; }
  Durability durability() const { return durability_; }
  void announce_commit(Signals& signals) const;

 private:
  std::vector<std::string> topics_;
  std::vector<std::function<void()>> actions_;
  Durability durability_ = Durability::Durable;
};

// Any thread may call it, but not from inside a transaction.
class Database {
 public:
  virtual ~Database() = default;

  // Each runs `body(Sql&)` as one transaction, and returns what it returns. A read sees one
  // snapshot. A write is undone if the body throws, and is run again if it meets a deadlock.
  template <typename Body>
  auto read(const Body& body) {
    return call(Access::Read, body);
  }
  template <typename Body>
  auto write(const Body& body) {
    return call(Access::Write, body);
  }
  // For what can be learnt or done again, and so need not survive a power cut.
  template <typename Body>
  auto write_disposable(const Body& body) {
    return write([&](Sql& sql) {
      sql.set_durability(Durability::Disposable);
      return body(sql);
    });
  }

  // For bookkeeping on the side of a read, which must go on when the disk is full.
  void write_if_possible(const std::function<void(Sql&)>& body);

  Signals& signals() { return signals_; }

 protected:
  enum class Access : std::uint8_t { Read, Write };

  virtual void transact(Access access, const std::function<void(Sql&)>& body) = 0;

 private:
  template <typename Body>
  auto call(Access access, const Body& body) {
    using Result = std::invoke_result_t<Body, Sql&>;
    if constexpr (std::is_void_v<Result>) {
      transact(access, body);
    } else {
      std::optional<Result> result;
      transact(access, [&](Sql& sql) { result.emplace(body(sql)); });
      return *std::move(result);
    }
  }

  Signals signals_;
};

// Each creates the tables or brings them up to date. A database that a newer Paddock wrote is
// refused untouched.
std::unique_ptr<Database> open_sqlite(const std::filesystem::path& file, Durability durability);
std::unique_ptr<Database> open_postgres(const std::string& url);

}  // namespace paddock::server
