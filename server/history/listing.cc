#include "server/history/listing.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <sstream>
#include <string_view>

#include <fmt/format.h>

#include "core/support/strings.h"
#include "server/common/refusal.h"

namespace paddock::server {
namespace {

constexpr std::uint32_t kDefaultPageSize = 50;
constexpr std::uint32_t kLongestList = 1000;
constexpr std::size_t kLongestSearch = 1000;
constexpr int kMostSearchWords = 16;
constexpr const char* kLastCharacter = "\U0010FFFF";

// A WHERE clause and its values.
class Filter {
 public:
  // `condition` has {0} wherever the first value belongs, and so on.
  template <typename... Operands>
  void require(std::string_view condition, Operands... operands) {
    clause_ += " AND " +
               fmt::format(fmt::runtime(condition), placeholder(values_, std::move(operands))...);
  }
  void match(std::string_view column, const std::string& text) {
    if (!text.empty()) require(std::string(column) + " = {0}", text);
  }
  void confine_to(const std::vector<std::string>& projects) {
    if (projects.empty()) return;
    std::vector<std::string> names;
    names.reserve(projects.size());
    for (const std::string& project : projects) names.push_back(placeholder(values_, project));
    clause_ += fmt::format(" AND project IN ({})", fmt::join(names, ", "));
  }

  const std::string& clause() const { return clause_; }
  const Values& values() const { return values_; }

 private:
  std::string clause_ = "WHERE 1 = 1";
  Values values_;
};

// A LIKE pattern for what holds the text. A user's % and _ are no wildcards.
std::string substring_pattern(std::string_view text) {
  std::string pattern = "%";
  for (const char letter : text) {
    if (letter == '%' || letter == '_' || letter == '!') pattern += '!';
    pattern += letter;
  }
  return pattern + '%';
}

// A model is named after its file's stem, unless the job says otherwise.
std::string_view without_extension(std::string_view word) {
  constexpr std::array<std::string_view, 6> kExtensions = {".pt2",  ".tflite", ".onnx",
                                                           ".tosa", ".pte",    ".elf"};
  const std::size_t dot = word.rfind('.');
  const bool has_one = dot != std::string_view::npos && dot > 0 &&
                       std::ranges::count(kExtensions, lower_case(word.substr(dot))) > 0;
  return has_one ? word.substr(0, dot) : word;
}

void add_word(Filter& filter, std::string_view text) {
  // As ranges, the prefixes are found in indexes, which leaves less to do for each row.
  const std::string prefix = lower_case(text);
  filter.require(R"((caseless(model_name) LIKE {0} ESCAPE '!'
                     OR caseless(target) LIKE {0} ESCAPE '!'
                     OR caseless(branch) LIKE {0} ESCAPE '!' OR sequence IN (
                       SELECT sequence FROM jobs WHERE id BETWEEN {1} AND {2} UNION ALL
                       SELECT sequence FROM jobs WHERE lower(commit_id) BETWEEN {1} AND {2})))",
                 substring_pattern(prefix), prefix, prefix + kLastCharacter);
}

void add_search(Filter& filter, const std::string& text) {
  std::istringstream words(text);
  int count = 0;
  for (std::string word; words >> word;) {
    if (text.size() > kLongestSearch || ++count > kMostSearchWords) {
      throw Refusal(Refusal::Reason::Invalid,
                    fmt::format("a search may have at most {} bytes and {} words", kLongestSearch,
                                kMostSearchWords));
    }
    add_word(filter, without_extension(word));
  }
}

std::int64_t parse_page_token(std::string_view token) {
  if (const auto sequence = parse_integer<std::int64_t>(token)) return *sequence;
  throw Refusal(Refusal::Reason::Invalid, "page_token is not one that ListJobs has returned");
}

}  // namespace

v1::ListJobsResponse list_jobs(Database& database, const v1::ListJobsRequest& request,
                               const std::vector<std::string>& visible) {
  Filter filter;
  filter.confine_to(visible);
  filter.match("project", request.project());
  filter.match("model_name", request.model_name());
  filter.match("target", request.target());
  filter.match("branch", request.branch());
  if (request.without_branch()) filter.require("branch = {0}", std::string());
  add_search(filter, request.search());
  if (request.state() != v1::Job::STATE_UNSPECIFIED) filter.require("state = {0}", request.state());
  if (!request.page_token().empty()) {
    filter.require("sequence < {0}", parse_page_token(request.page_token()));
  }
  const std::size_t size =
      request.page_size() == 0 ? kDefaultPageSize : std::min(request.page_size(), kLongestList);

  // The page is chosen in the narrow table alone. Its extra row tells whether another follows.
  const std::string statement = fmt::format(
      "SELECT sequence, job FROM job_bodies WHERE sequence IN "
      "(SELECT sequence FROM jobs {} ORDER BY sequence DESC LIMIT {}) ORDER BY sequence DESC",
      filter.clause(), size + 1);
  std::vector<Row> rows =
      database.read([&](Sql& sql) { return sql.query(statement, filter.values()); });

  v1::ListJobsResponse response;
  if (rows.size() > size) {
    rows.pop_back();
    response.set_next_page_token(std::to_string(rows.back()[0].integer()));
  }
  for (const Row& row : rows) *response.add_jobs() = row[1].message<v1::Job>();
  return response;
}

v1::ListSeriesResponse list_series(Database& database, const v1::ListSeriesRequest& request,
                                   const std::vector<std::string>& visible) {
  Filter filter;
  filter.confine_to(visible);
  filter.match("project", request.project());
  const std::string statement = fmt::format(
      "SELECT project, model_name, target, branch FROM series {} ORDER BY last_used DESC LIMIT {}",
      filter.clause(), kLongestList);

  v1::ListSeriesResponse response;
  for (const Row& row :
       database.read([&](Sql& sql) { return sql.query(statement, filter.values()); })) {
    v1::Series& series = *response.add_series();
    series.set_project(row[0].text());
    series.set_model_name(row[1].text());
    series.set_target(row[2].text());
    series.set_branch(row[3].text());
  }
  return response;
}

}  // namespace paddock::server
