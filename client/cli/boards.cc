#include "client/cli/boards.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "client/cli/figures.h"
#include "core/target/target.h"
#include "report/figures.h"

namespace paddock::cli {
namespace {

bool is_all(const std::string& target) { return is_same_target(target, "all"); }

// What a program takes of one kind of memory.
struct Use {
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> capacity;
  std::uint64_t missing = 0;

  Cell headroom() const {
    if (missing > 0) return {grouped(missing) + " short", Style::Red};
    if (!capacity) return "no limit";
    return fmt::format("{} ({})", grouped(*capacity - bytes),
                       percent(*capacity - bytes, *capacity));
  }
};

Use ram_use(const v1::Memory& memory) {
  Use use{.capacity = 0};
  for (const v1::Region& region : memory.regions()) {
    const std::uint64_t bytes = region.used_bytes() + reports::npu_scratch_in(region, memory);
    use.bytes += bytes;
    if (!region.has_capacity_bytes()) {
      use.capacity.reset();
      continue;
    }
    use.missing += bytes - std::min(bytes, region.capacity_bytes());
    if (use.capacity) *use.capacity += region.capacity_bytes();
  }
  return use;
}

Use flash_use(const v1::Memory& memory) {
  const std::uint64_t bytes = flash_bytes(memory);
  if (!memory.has_flash_capacity_bytes()) return {bytes};
  const std::uint64_t capacity = memory.flash_capacity_bytes();
  return {bytes, capacity, bytes - std::min(bytes, capacity)};
}

Cell result_cell(const v1::Job& job) {
  if (job.state() == v1::Job::SUCCEEDED) return {"fits", Style::Green};
  if (job.report().has_misfit()) return {"too small", Style::Red};
  return {job.has_failure() ? in_words(reports::failure_name(job.failure().kind(), job.report()))
                            : state_text(job.state()),
          Style::Red};
}

std::string core_of(const v1::Job& job) {
  const std::vector<Target> boards = board_presets();
  const auto board = std::ranges::find(boards, target_of(job), &Target::name);
  if (board == boards.end()) return "";
  return fmt::format("{} at {:g} MHz", board->core,
                     static_cast<double>(board->clock_hz.value_or(0)) / 1e6);
}

std::vector<Cell> board_row(const v1::Job& job) {
  std::vector<Cell> row{target_of(job), core_of(job), result_cell(job)};
  if (!job.has_report()) return row;
  const v1::Profile& profile = job.report().profile();
  const bool is_timed = profile.has_milliseconds() && !job.report().has_misfit();
  row.emplace_back(is_timed ? (profile.complete() ? "" : "over ") + time_of(profile) : "");
  row.emplace_back(is_timed ? v1::Profile::CycleSource_Name(profile.cycle_source()) : "");
  if (!job.report().has_memory()) return row;
  for (const Use& use : {ram_use(job.report().memory()), flash_use(job.report().memory())})
    row.insert(row.end(), {grouped(use.bytes), use.headroom()});
  return row;
}

// The reasons that the table has no column for. Boards that share one are named together.
std::string reasons_text(const std::vector<v1::Job>& jobs, const Palette& palette) {
  std::vector<std::pair<std::string, Words>> reasons;
  for (const v1::Job& job : jobs) {
    if (job.state() == v1::Job::SUCCEEDED || job.report().has_misfit()) continue;
    const std::string reason = failure_text(job);
    auto known = std::ranges::find(reasons, reason, &std::pair<std::string, Words>::first);
    if (known == reasons.end()) known = reasons.insert(known, {reason, {}});
    known->second.push_back(target_of(job));
  }
  std::string text;
  for (auto& [reason, boards] : reasons) {
    std::ranges::replace(reason, '\n', ' ');
    text += '\n' +
            palette.paragraph(Style::Plain, fmt::format("{}: {}", fmt::join(boards, ", "), reason));
  }
  return text;
}

// What holds for every board that passed, such as that the inputs were seeded.
std::string caveats_text(const std::vector<v1::Job>& jobs, const Palette& palette) {
  Words caveats;
  for (const v1::Job& job : jobs) {
    if (job.state() != v1::Job::SUCCEEDED) continue;
    for (const std::string& caveat : job.report().verdict().unchecked()) {
      if (std::ranges::count(caveats, caveat) == 0) caveats.push_back(caveat);
    }
  }
  std::string text;
  for (const std::string& caveat : caveats) text += palette.paragraph(Style::Yellow, caveat);
  return text.empty() ? "" : '\n' + text;
}

}  // namespace

bool names_all_boards(const Words& targets) { return std::ranges::any_of(targets, is_all); }

Words with_all_boards(const Words& targets) {
  if (!names_all_boards(targets)) return targets;
  Words names = targets;
  std::erase_if(names, is_all);
  for (const Target& board : board_presets()) {
    const auto is_it = [&](const std::string& name) { return is_same_target(name, board.name); };
    if (std::ranges::none_of(targets, is_it)) names.push_back(board.name);
  }
  return names;
}

std::string boards_text(const std::vector<v1::Job>& jobs, const Palette& palette) {
  std::vector<const v1::Job*> ranked;
  for (const v1::Job& job : jobs) ranked.push_back(&job);
  std::ranges::stable_sort(ranked, {}, [](const v1::Job* job) {
    const v1::Profile& profile = job->report().profile();
    return std::tuple(job->state() != v1::Job::SUCCEEDED, !profile.has_milliseconds(),
                      profile.milliseconds());
  });
  Table table("<<<><>>>>", {"Board", "Core", "Result", "Time", "Cycle source", "RAM", "RAM left",
                            "Flash", "Flash left"});
  for (const v1::Job* job : ranked) table.add(board_row(*job));
  const bool is_run = jobs.front().spec().action() != v1::JobSpec::COMPILE;
  return fmt::format(
      "{}  {}\n{}{}{}",
      palette.paint(Style::Bold,
                    fmt::format("{} passes on {} of {}", model_of(jobs.front()),
                                std::ranges::count(jobs, v1::Job::SUCCEEDED, &v1::Job::state),
                                counted(jobs.size(), "target"))),
      palette.paint(Style::Dim,
                    is_run ? "sizes in bytes" : "sizes in bytes; `paddock run` times a Cortex-M"),
      table.render(palette), reasons_text(jobs, palette), caveats_text(jobs, palette));
}

ExitStatus status_of_boards(const std::vector<v1::Job>& jobs) {
  ExitStatus best = ExitStatus::ServiceFailed;
  ExitStatus fault = ExitStatus::Success;
  for (const v1::Job& job : jobs) {
    const ExitStatus status = status_of(job);
    best = std::min(best, status);
    if (status == ExitStatus::ServiceFailed || job.failure().kind() == v1::Failure::OUTPUT_MISMATCH)
      fault = std::max(fault, status);
  }
  return std::max(best, fault);
}

}  // namespace paddock::cli
