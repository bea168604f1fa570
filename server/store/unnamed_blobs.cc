#include "server/store/unnamed_blobs.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "store/records.pb.h"

namespace paddock::server {
namespace {

constexpr int kRowsPerVisit = 500;

// Only hashes are kept, to spare memory. A collision merely keeps a blob that could have gone.
class Marks {
 public:
  void add(const std::string& project, const google::protobuf::Message& message) {
    for (const v1::Blob& blob : blobs_in(message)) hashes_.push_back(hash(project, blob.sha256()));
  }
  void sort() { std::ranges::sort(hashes_); }
  bool contains(const std::string& project, const std::string& sha256) const {
    return std::ranges::binary_search(hashes_, hash(project, sha256));
  }

 private:
  static std::size_t hash(const std::string& project, const std::string& sha256) {
    return std::hash<std::string>()(sha256 + project);
  }

  std::vector<std::size_t> hashes_;
};

// The statement is ordered by its first `keys` columns. The first of `values` are where to start in
// that order, and each page moves them on.
void for_each_page(Database& database, std::string_view statement, std::size_t keys, Values values,
                   const std::stop_token& stop,
                   const std::function<void(const std::vector<Row>&)>& visit) {
  const std::string limited = fmt::format("{} LIMIT {}", statement, kRowsPerVisit);
  while (!stop.stop_requested()) {
    const std::vector<Row> page =
        database.read([&](Sql& sql) { return sql.query(limited, values); });
    if (page.empty()) return;
    visit(page);
    std::copy_n(page.back().begin(), keys, values.begin());
  }
}

Marks mark_named_blobs(Database& database, const std::string& project,
                       const std::stop_token& stop) {
  Marks marks;
  for_each_page(database,
                "SELECT sequence, project, job, work FROM jobs JOIN job_bodies USING (sequence) "
                "WHERE sequence > $1 AND job_bodies.sequence > $1 AND $2 IN ('', project) "
                "ORDER BY sequence",
                1, {0, project}, stop, [&](const std::vector<Row>& page) {
                  for (const Row& row : page) {
                    marks.add(row[1].text(), row[2].message<v1::Job>());
                    marks.add(row[1].text(), row[3].message<Work>());
                  }
                });
  // One at a time, as each holds a whole report.
  for_each_page(database,
                "SELECT key, project FROM results "
                "WHERE key > $1 AND $2 IN ('', project) ORDER BY key",
                1, {"", project}, stop, [&](const std::vector<Row>& page) {
                  database.read([&](Sql& sql) {
                    for (const Row& row : page) {
                      const auto result = sql.first_message<Result>(
                          "SELECT result FROM results WHERE key = $1", {row[0]});
                      if (result) marks.add(row[1].text(), *result);
                    }
                  });
                });
  marks.sort();
  return marks;
}

}  // namespace

// A stop that leaves the marks incomplete also keeps them from being used.
void release_unnamed_blobs(Database& database, const ProjectBlobs& project_blobs,
                           const std::string& project, WallTime cutoff,
                           const std::stop_token& stop) {
  std::optional<Marks> marks;
  for_each_page(database,
                "SELECT sha256, project FROM holdings WHERE (sha256, project) > ($1, $2) "
                "AND $3 IN ('', project) AND last_used < $4 ORDER BY sha256, project",
                2, {"", "", project, cutoff}, stop, [&](const std::vector<Row>& page) {
                  if (!marks) marks = mark_named_blobs(database, project, stop);
                  if (stop.stop_requested()) return;
                  std::vector<Holding> unnamed;
                  for (const Row& row : page) {
                    const Holding holding{.project = row[1].text(), .sha256 = row[0].text()};
                    if (!marks->contains(holding.project, holding.sha256))
                      unnamed.push_back(holding);
                  }
                  project_blobs.release(unnamed, cutoff);
                });
}

}  // namespace paddock::server
