#include "client/cli/jobs.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "client/cli/batch.h"
#include "client/cli/boards.h"
#include "client/cli/exports/exports.h"
#include "client/cli/figures.h"
#include "client/cli/out_folder.h"
#include "client/cli/overview.h"
#include "client/cli/report_text.h"
#include "options/flag_spelling.h"

namespace paddock::cli {
namespace {

// The repository's name, unless the token is for other projects: the daemon then chooses.
std::string default_project(const v1::Server& server, const Checkout& checkout) {
  const auto& allowed = server.caller().projects();
  const bool may_use = allowed.empty() || std::ranges::count(allowed, checkout.repository) > 0;
  return may_use ? printable(checkout.repository) : "";
}

void check_call(const CallFlags& call, const std::vector<JobRequest>& requests) {
  if (!call.trace.empty() && requests.size() > 1) {
    throw bad_input("--trace takes one target")
        .remedy("Save the reports with --out, and give each to `paddock show --trace`.");
  }
  const bool needs_results =
      call.update_baseline || !(call.out + call.junit + call.markdown + call.trace).empty();
  if (call.detach && needs_results) {
    throw bad_input("--detach does not wait for results, so it cannot save them")
        .remedy("Fetch them later with `paddock download JOB`.");
  }
  const auto has_baseline = [](const JobRequest& request) { return request.flags.has("baseline"); };
  if (call.accept && !call.no_baseline && std::ranges::none_of(requests, has_baseline)) {
    throw bad_input("--accept would have no effect, as there is no baseline to regress from")
        .remedy("Leave it out, or add --baseline BRANCH.");
  }
}

// A private daemon forgets what is not saved.
void check_bundle_is_kept(const CallFlags& call, const JobRequest& request) {
  if (!request.flags.has("emit") || !call.out.empty() || !server_of(call.daemon).empty()) return;
  throw bad_input("--emit c would have no effect, as nothing saves the bundle")
      .remedy("Add --out DIR.");
}

void note_skipped_baseline(const JobRequest& request, v1::Job& job) {
  if (request.baseline_skipped.empty() || !job.has_report()) return;
  v1::BaselineVerdict& verdict = *job.mutable_report()->mutable_baseline();
  verdict.set_outcome(v1::BaselineVerdict::NO_BASELINE);
  verdict.set_reason(request.baseline_skipped);
}

// One call, from its flags to its exit status.
class Call {
 public:
  Call(const std::vector<JobFlags>& models, const CallFlags& flags, Presentation presentation,
       Results& results)
      : flags_(flags),
        is_project_(presentation == Presentation::Overview),
        is_of_boards_(presentation == Presentation::Boards),
        results_(results) {
    const Checkout checkout = find_checkout();
    requests_ = make_job_requests(models, flags, checkout);
    check_call(flags, requests_);
    if (!is_project_) check_bundle_is_kept(flags, requests_.front());
    Attachments attachments(requests_);

    if (flags.detach) {
      connection_.emplace(flags.daemon);
    } else {
      connection_.emplace(flags.daemon, std::ranges::any_of(models, &JobFlags::run) ? 1 : 0);
    }
    const v1::Server server = connection_->client().server();
    results_.dashboard_url = server.dashboard_url();
    for (JobRequest& request : requests_) {
      if (request.spec.project().empty())
        request.spec.set_project(default_project(server, checkout));
      submissions_.push_back({attachments.attach(request, *connection_), request.lineage});
    }
  }

  ExitStatus detach() {
    for (const auto& [spec, lineage] : submissions_) {
      const v1::Job job = connection_->client().submit(spec, lineage);
      if (flags_.daemon.json) {
        print_json(job);
      } else {
        print(stdout, printable(job.id()) + '\n');
        print_note(fmt::format("follow it with `paddock watch {}`{}", job.id(),
                               page(job).empty() ? "" : " or at " + page(job)));
      }
    }
    return ExitStatus::Success;
  }

  ExitStatus finish() {
    Batch batch(*connection_, std::move(submissions_));
    ExitStatus worst = ExitStatus::Success;
    for (const JobRequest& request : requests_) {
      v1::Job& job = results_.jobs.emplace_back(batch.finish_next());
      job.mutable_spec()->mutable_options()->set_target(request.target);
      note_skipped_baseline(request, job);
      clear_earlier_results(request, job);
      const std::string saved = is_presentable(job) ? save_files(request, job) : "";
      if (request.flags.profile && !is_of_boards_) print_console(job);
      if (!is_project_ && (!is_of_boards_ || flags_.daemon.json)) {
        present_report(job, saved);
      } else if (flags_.daemon.json) {
        print_json(job);
      }
      worst = std::max(worst, status_of(job));
    }
    conclude();
    return is_of_boards_ ? status_of_boards(results_.jobs) : worst;
  }

 private:
  // Some mistakes, such as an unknown budget, show only once there is a report.
  static bool is_presentable(const v1::Job& job) {
    return job.has_report() && job.failure().kind() != v1::Failure::BAD_INPUT;
  }

  std::string page(const v1::Job& job) const { return page_of(results_.dashboard_url, job); }

  // Inside the --out folder. Empty if that is the job's own.
  std::string subfolder_of(const JobRequest& request) const {
    if (is_project_) return path_inside(request.spec.model_name(), request.target);
    return requests_.size() > 1 ? request.target : "";
  }

  std::string folder_of(const JobRequest& request) const {
    const std::string subfolder = subfolder_of(request);
    return subfolder.empty() ? flags_.out : path_inside(flags_.out, subfolder);
  }

  std::vector<std::string> given_files() const {
    std::vector<std::string> paths;
    for (const JobRequest& request : requests_) {
      paths.push_back(request.flags.model);
      for (const JobOption& option : job_options()) {
        if (option.declared.form().starts_with("FILE"))
          paths.push_back(request.flags.value(option.name()));
      }
    }
    return paths;
  }

  // Where no files of this call will replace them. They would pass for its own.
  void clear_earlier_results(const JobRequest& request, const v1::Job& job) const {
    if (flags_.out.empty()) return;
    if (&request == &requests_.front() && !subfolder_of(request).empty()) {
      FolderContents contents;
      for (const JobRequest& each : requests_) contents.subfolders.insert(subfolder_of(each));
      fill_folder(flags_.out, contents, given_files());
    }
    if (!is_presentable(job)) fill_folder(folder_of(request), {}, given_files());
  }

  void print_ir(const v1::Job& job) {
    for (const v1::File& file : job.artifacts()) {
      if (!file.name().starts_with("ir/")) continue;
      const Bytes text = connection_->download(job, file).read_all();
      print(flags_.daemon.json ? stderr : stdout,
            printable_lines(fmt::format("// {}\n{}\n", file.name(), text_of(text))));
    }
  }

  // What a profiled program printed.
  void print_console(const v1::Job& job) {
    for (const v1::File& file : job.artifacts()) {
      if (file.name() != "target.log") continue;
      print(stderr, printable_lines(text_of(connection_->download(job, file).read_all())));
    }
  }

  // Returns a line on what went to the --out folder.
  std::string save_files(const JobRequest& request, const v1::Job& job) {
    const std::string baseline = request.flags.value("baseline");
    if (!flags_.trace.empty()) save("--trace", flags_.trace, perfetto_trace(job.report()));
    if (flags_.update_baseline && is_report_file(baseline)) {
      const bool passed = job.state() == v1::Job::SUCCEEDED;
      if (passed) save("--update-baseline", baseline, baseline_json(job.report()));
      print_note(passed ? fmt::format("wrote the baseline {}; commit it", baseline)
                        : fmt::format("did not write {}, since the job failed", baseline));
    }
    if (!flags_.out.empty())
      return save_results(job, *connection_, folder_of(request), given_files());
    if (request.flags.has("emit") && !is_project_)
      print_note("give --out DIR to save the C bundle");
    print_ir(job);
    return "";
  }

  void present_report(const v1::Job& job, const std::string& saved) const {
    if (is_presentable(job) && flags_.daemon.json) {
      print_json(job.report());
    } else if (is_presentable(job)) {
      const bool is_first = results_.jobs.size() == 1;
      print(stdout, (is_first ? "" : "\n") + report_text(job, Palette::of(stdout)) + saved +
                        (page(job).empty() ? "" : "\nOn the dashboard: " + page(job) + '\n'));
    }
    explain(job, requests_.size() > 1 ? printable(target_of(job)) + ": " : "");
  }

  void explain(const v1::Job& job, const std::string& subject) const {
    const v1::Report& report = job.report();
    const bool regressed = job.failure().kind() == v1::Failure::REGRESSED;
    if (flags_.daemon.json) {
      for (const std::string& note : report.notes()) print_note(subject + note);
      if (is_notable(report.baseline()) && !regressed)
        print_note(subject + report.baseline().reason());
    }
    if (job.state() == v1::Job::SUCCEEDED) return;
    const bool links = (is_project_ || !is_presentable(job)) && !page(job).empty();
    print_error(subject + failure_text(job) + (links ? "\nOn the dashboard: " + page(job) : ""));
  }

  void conclude() const {
    const std::vector<v1::Job>& jobs = results_.jobs;
    const Palette palette = Palette::of(stdout);
    if (!is_project_) {
      if (jobs.size() > 1 && !flags_.daemon.json)
        print(stdout, (is_of_boards_ ? boards_text : side_by_side_text)(jobs, palette));
      return;
    }
    if (!flags_.daemon.json) print(stdout, check_text(jobs, palette));
    for (const v1::Job& job : jobs) {
      explain(job, printable(fmt::format("{} for {}: ", model_of(job), target_of(job))));
    }
  }

  const CallFlags& flags_;
  bool is_project_;
  bool is_of_boards_;
  Results& results_;
  std::vector<JobRequest> requests_;
  std::optional<Connection> connection_;
  std::deque<Submission> submissions_;
};

void write_summaries(const Results& results, const CallFlags& call) {
  if (!call.junit.empty()) save("--junit", call.junit, junit_xml(results));
  if (!call.markdown.empty()) save("--markdown", call.markdown, markdown_summary(results));
}

}  // namespace

ExitStatus run_jobs(const std::function<std::vector<JobFlags>()>& read_models,
                    const CallFlags& call, Presentation presentation) {
  Results results;
  ExitStatus status = ExitStatus::Success;
  try {
    Call jobs(read_models(), call, presentation, results);
    status = call.detach ? jobs.detach() : jobs.finish();
  } catch (const std::exception& error) {
    // CI would otherwise show an earlier call's files, or nothing.
    results.error = spelled_as_flags(error.what());
    write_summaries(results, call);
    throw;
  }
  write_summaries(results, call);
  return status;
}

}  // namespace paddock::cli
