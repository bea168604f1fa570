#include "server/jobs/cache.h"

#include <algorithm>

#include "report/figures.h"
#include "transport/sha256.h"

namespace paddock::server {

namespace {

// The compiler chooses its schedule, kernels and weights to meet the budget of a region or the
// flash.
bool steers_compiler(const v1::Budget& budget) {
  const std::string& name = budget.name();
  if (name == reports::kFlash) return true;
  return !reports::is_share(name) &&
         std::ranges::count(reports::totals_of({}), name, &reports::Figure::name) == 0;
}

}  // namespace

// Keys hash the whole message less what is known not to matter, so that a new field is safe by
// default. Within one build, messages without maps always serialize alike.

std::string compile_key(const v1::JobSpec& spec, const std::string& tools) {
  v1::JobSpec essence = spec;
  essence.mutable_model()->clear_name();
  essence.mutable_inputs()->clear_name();
  essence.mutable_calibration()->clear_name();
  essence.mutable_expected()->clear_name();
  essence.mutable_expected_classes()->clear_name();
  essence.mutable_options()->mutable_memory();  // Absent and empty are the same.
  essence.mutable_options()->mutable_vela();
  essence.mutable_options()->mutable_quantize();
  essence.clear_budgets();
  essence.clear_no_cache();
  for (const v1::Budget& budget : spec.budgets()) {
    if (steers_compiler(budget)) *essence.add_budgets() = budget;
  }
  essence.clear_run();
  essence.clear_priority();
  essence.clear_model_name();
  essence.clear_source();
  essence.clear_baseline();
  return sha256(sha256(tools) + essence.SerializeAsString());
}

std::string share_key(const v1::Job& job) {
  return job.spec().no_cache() ? job.id() : compile_key(job.spec(), {});
}

std::string run_key(const std::string& compile_key, const v1::Device& device) {
  v1::Device essence = device;
  essence.clear_worker();
  essence.clear_name();
  essence.clear_cores();
  essence.clear_labels();
  essence.clear_trusted();
  return sha256(compile_key + essence.SerializeAsString());
}

std::optional<Result> find_result(Sql& sql, const std::string& key,
                                  const ProjectBlobs& project_blobs, const std::string& project) {
  const std::optional<Row> row = sql.first("SELECT result FROM results WHERE key = $1", {key});
  if (!row) return std::nullopt;
  auto result = row->front().message<Result>();
  const auto is_held = [&](const v1::Blob& blob) {
    return project_blobs.renew(sql, project, blob);
  };
  if (!std::ranges::all_of(blobs_in(result), is_held)) return std::nullopt;
  return result;
}

void keep_result(Sql& sql, const std::string& key, const std::string& project, const Result& result,
                 WallTime now) {
  sql.execute(
      "INSERT INTO results (key, result, made, project) VALUES ($1, $2, $3, $4) "
      "ON CONFLICT (key) DO UPDATE SET result = $2, made = $3, project = $4",
      {key, result, now, project});
}

}  // namespace paddock::server
