#include "client/cli/flag_scopes.h"

#include <algorithm>
#include <optional>

#include "client/cli/boards.h"
#include "client/cli/job_specs.h"
#include "core/target/target.h"

namespace paddock::cli {
namespace {

using Declaration = v1::OptionDeclaration;

std::optional<Target> described_target(const JobFlags& job) {
  if (!job.has("target-file")) return std::nullopt;
  return parse_target(job_specs(job).front().options().target_file());
}

bool is_described(const JobFlags& job) {
  const std::optional<Target> described = described_target(job);
  return described && (!job.has("target") || is_same_target(job.value("target"), described->name));
}

// A name that this client does not know is left to the daemon, which may be newer.
bool target_is_in_scope(const JobFlags& job, Declaration::Scope scope) {
  std::optional<Target> target = is_described(job) ? described_target(job) : std::nullopt;
  try {
    if (!target) target = select_target(job.value("target"), "");
  } catch (const Error&) {
    return true;
  }
  return is_in_scope(*target->kind, scope);
}

std::string remedy_for(Declaration::Scope scope) {
  switch (scope) {
    case Declaration::DESCRIBED_TARGET: return "Name no target, or among them the file's \"name\".";
    case Declaration::VELA_TARGETS:
      return "Leave it out, or choose a target such as ethos-u55-128.";
    case Declaration::TOSA_TARGETS: return "Leave it out, or choose a target such as TOSA-1.0+INT.";
    case Declaration::RUNS: return "Leave it out, or leave out command = \"compile\".";
    case Declaration::WITH_BASELINE: return "Add --baseline main, or --baseline FILE.json.";
    default: return "Leave it out.";
  }
}

bool can_use(const JobFlags& job, const JobOption& option) {
  if (option.is_for_runs() && !job.run) return false;
  switch (const Declaration::Scope scope = option.declared.scope()) {
    case Declaration::ALL_JOBS:
    case Declaration::RUNS: return true;
    case Declaration::DESCRIBED_TARGET: return is_described(job);
    case Declaration::WITH_BASELINE: return job.has("baseline");
    default: return target_is_in_scope(job, scope);
  }
}

}  // namespace

void refuse_if_idle(const JobOption& option, std::string_view written,
                    std::span<const JobFlags> jobs) {
  if (std::ranges::any_of(jobs, [&](const JobFlags& job) { return can_use(job, option); })) return;
  const Declaration::Scope scope = option.declared.scope();
  throw bad_input("{} would have no effect: it is only for {}", written, title_of(scope))
      .remedy(remedy_for(scope));
}

void refuse_idle_flags(const JobFlags& given, std::span<const JobFlags> jobs) {
  for (const JobOption& option : job_options()) {
    if (given.has(option.name())) refuse_if_idle(option, "--" + option.name(), jobs);
  }
}

JobFlags without_idle_flags(JobFlags job) {
  for (const JobOption& option : job_options()) {
    if (job.has(option.name()) && !can_use(job, option)) job.options.erase(option.name());
  }
  return job;
}

std::vector<JobFlags> jobs_by_target(const JobFlags& given) {
  job_specs(given);  // Refuses a bad value, and a target that is given twice.
  const Words targets = with_all_boards(given.values("target"));
  std::vector<JobFlags> jobs(std::max<std::size_t>(targets.size(), 1), given);
  for (std::size_t i = 0; i < targets.size(); ++i) jobs[i].options["target"] = {targets[i]};
  refuse_idle_flags(given, jobs);
  if (names_all_boards(given.values("target"))) {
    // No NPU runs a program that is to be profiled, and the other rows are the remedies.
    std::erase_if(jobs, [](const JobFlags& job) {
      return job.profile && target_is_in_scope(job, Declaration::VELA_TARGETS);
    });
    for (JobFlags& job : jobs) {
      if (!job.profile) job.options["no-remedies"] = {"true"};
    }
  }
  std::ranges::transform(jobs, jobs.begin(), without_idle_flags);
  return jobs;
}

}  // namespace paddock::cli
