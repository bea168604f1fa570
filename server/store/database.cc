#include "server/store/database.h"

#include <algorithm>

#include "server/common/refusal.h"

namespace paddock::server {

Value::Value(std::string text) : type_(Type::Text), data_(std::move(text)) {
  if (data_.contains('\0')) {
    throw Refusal(Refusal::Reason::Invalid, "a name or an id holds a NUL character");
  }
}

Value Value::of_bytes(std::string bytes) {
  Value value(0);
  value.type_ = Type::Bytes;
  value.data_ = std::move(bytes);
  return value;
}

std::string placeholder(Values& values, Value value) {
  values.push_back(std::move(value));
  return fmt::format("${}", values.size());
}

std::optional<Row> Sql::first(std::string_view sql, const Values& values) {
  std::vector<Row> rows = query(sql, values);
  if (rows.empty()) return std::nullopt;
  return std::move(rows.front());
}

void Sql::notify(std::string topic) {
  if (std::ranges::count(topics_, topic) == 0) topics_.push_back(std::move(topic));
}

void Database::write_if_possible(const std::function<void(Sql&)>& body) {
  try {
    write_disposable(body);
  } catch (const Refusal& refusal) {
    if (!refusal.is_transient()) throw;
  }
}

void Sql::announce_commit(Signals& signals) const {
  for (const auto& action : actions_) action();
  for (const std::string& topic : topics_) signals.raise(topic);
}

}  // namespace paddock::server
