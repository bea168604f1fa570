#include "server/store/project_blobs.h"

#include <map>

#include "transport/sha256.h"

namespace paddock::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kBlobsPerBatch = 200;
constexpr std::chrono::minutes kFreshFor{1};

void gather_blobs(const Message& message, std::vector<v1::Blob>& blobs) {
  if (message.GetDescriptor() == v1::Report::descriptor()) return;  // It is large, and has none.
  if (message.GetDescriptor() == v1::Blob::descriptor()) {
    blobs.emplace_back().CopyFrom(message);
    return;
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      gather_blobs(reflection.GetMessage(message, field), blobs);
      continue;
    }
    for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
      gather_blobs(reflection.GetRepeatedMessage(message, field, index), blobs);
    }
  }
}

void mark_released(Sql& sql, const std::string& sha256) {
  sql.execute("INSERT INTO released_blobs VALUES ($1) ON CONFLICT DO NOTHING", {sha256});
}

}  // namespace

std::vector<v1::Blob> blobs_in(const Message& message) {
  std::vector<v1::Blob> blobs;
  gather_blobs(message, blobs);
  return blobs;
}

std::optional<v1::Project> ProjectBlobs::storage_for(const Holding& wanted) const {
  return database_.read([&](Sql& sql) -> std::optional<v1::Project> {
    if (sql.first("SELECT 1 FROM holdings WHERE sha256 = $1 AND project = $2",
                  {wanted.sha256, wanted.project})) {
      return std::nullopt;
    }
    return quotas_.read(sql, wanted.project);
  });
}

// The project is locked once it has been counted, so uploads that end together see each other.
v1::Blob ProjectBlobs::commit(Blobs::Writer& writer, const Holding& holding, Quota quota) const {
  std::string new_blob;
  WallTime recorded;
  const auto admit = [&](const v1::Blob& blob) {
    const bool is_new = database_.write([&](Sql& sql) {
      const std::uint64_t added = record(sql, holding.project, {blob});
      recorded = clock_();
      if (quota == Quota::Enforced && added > 0) {
        v1::Project before = quotas_.read(sql, holding.project);
        before.set_stored_bytes(before.stored_bytes() - added);
        require_room_for_file(before, added);
      }
      return added > 0;
    });
    if (is_new) new_blob = blob.sha256();
  };
  try {
    return writer.commit(holding.sha256, admit);
  } catch (const Refusal&) {
    // What was not stored takes no room, unless another upload of it has begun since.
    if (!new_blob.empty()) release({{holding.project, new_blob}}, recorded + WallTime::duration(1));
    throw;
  }
}

// A blob may be written again just as `remove_released` removes it. Under the blob's lock, either
// that sees the new row, or this sees that the blob has gone.
void ProjectBlobs::add(const std::string& project, const std::vector<v1::Blob>& blobs,
                       Durability durability) const {
  if (blobs.empty()) return;
  database_.write([&](Sql& sql) {
    sql.set_durability(durability);
    record(sql, project, blobs);
  });
  for (const v1::Blob& blob : blobs) {
    if (!blobs_.contains(blob)) throw BlobCollected(blob.sha256());
  }
}

void ProjectBlobs::add_leftovers(const std::string& project,
                                 const std::vector<v1::Blob>& blobs) const {
  if (!blobs.empty()) database_.write_disposable([&](Sql& sql) { record(sql, project, blobs); });
}

std::uint64_t ProjectBlobs::record(Sql& sql, const std::string& project,
                                   const std::vector<v1::Blob>& blobs) const {
  std::uint64_t added = 0;
  for (const v1::Blob& blob : blobs) {
    sql.lock(blob.sha256());
    if (sql.execute("UPDATE holdings SET last_used = $3 WHERE sha256 = $1 AND project = $2",
                    {blob.sha256(), project, clock_()}) == 1) {
      continue;
    }
    sql.execute("INSERT INTO holdings (sha256, project, size, last_used) VALUES ($1, $2, $3, $4)",
                {blob.sha256(), project, blob.size_bytes(), clock_()});
    added += blob.size_bytes();
  }
  Quotas::count_bytes(sql, project, static_cast<std::int64_t>(added));
  return added;
}

std::optional<v1::Blob> ProjectBlobs::find(const std::string& project,
                                           const std::string& sha256) const {
  const std::optional<Row> row = database_.read([&](Sql& sql) {
    return sql.first("SELECT size, last_used FROM holdings WHERE sha256 = $1 AND project = $2",
                     {checked_sha256(sha256), project});
  });
  if (!row) return std::nullopt;
  v1::Blob blob;
  blob.set_sha256(sha256);
  blob.set_size_bytes(static_cast<std::uint64_t>(row->front().integer()));
  if (!blobs_.contains(blob)) return std::nullopt;
  if (row->at(1).time() + kFreshFor < clock_()) {
    database_.write_if_possible([&](Sql& sql) { renew(sql, project, blob); });
  }
  return blob;
}

bool ProjectBlobs::has(const std::string& project, const v1::Blob& blob) const {
  const std::optional<v1::Blob> held = find(project, blob.sha256());
  return held && held->size_bytes() == blob.size_bytes();
}

// A transaction should not wait for the network, so a remote blob is taken on trust.
bool ProjectBlobs::renew(Sql& sql, const std::string& project, const v1::Blob& blob) const {
  return sql.execute(
             "UPDATE holdings SET last_used = $4 WHERE sha256 = $1 AND project = $2 AND size = $3",
             {checked_sha256(blob.sha256()), project, blob.size_bytes(), clock_()}) == 1 &&
         (blobs_.is_remote() || blobs_.contains(blob));
}

// Removal is a second step, so that a crash leaves neither a row without its blob nor a blob that
// no row names.
void ProjectBlobs::release(const std::vector<Holding>& holdings, WallTime cutoff) const {
  if (holdings.empty()) return;
  database_.write([&](Sql& sql) {
    std::map<std::string, std::int64_t> freed;
    for (const auto& [project, sha256] : holdings) {
      const std::optional<Row> gone = sql.first(
          "DELETE FROM holdings WHERE sha256 = $1 AND project = $2 AND last_used < $3 "
          "RETURNING size",
          {sha256, project, cutoff});
      if (!gone) continue;
      mark_released(sql, sha256);
      freed[project] += gone->front().integer();
    }
    for (const auto& [project, bytes] : freed) Quotas::count_bytes(sql, project, -bytes);
  });
}

void ProjectBlobs::release_strays(const std::vector<std::string>& names) const {
  if (names.empty()) return;
  database_.write([&](Sql& sql) {
    for (const std::string& sha256 : names) mark_released(sql, sha256);
  });
}

void ProjectBlobs::remove_released(const std::stop_token& stop) const {
  const std::string mark = sha256(kMarkerBlob);
  while (!stop.stop_requested()) {
    const std::vector<Row> released = database_.read([](Sql& sql) {
      return sql.query("SELECT sha256 FROM released_blobs LIMIT $1", {kBlobsPerBatch});
    });
    if (released.empty()) return;
    for (const Row& row : released) {
      database_.write_disposable([&](Sql& sql) {
        const std::string& sha256 = row[0].text();
        sql.lock(sha256);
        if (sha256 != mark && !sql.first("SELECT 1 FROM holdings WHERE sha256 = $1", row)) {
          blobs_.remove(sha256);
        }
        sql.execute("DELETE FROM released_blobs WHERE sha256 = $1", row);
      });
    }
  }
}

}  // namespace paddock::server
