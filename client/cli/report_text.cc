#include "client/cli/report_text.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <ranges>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "client/cli/accuracy_text.h"
#include "client/cli/change_text.h"
#include "client/cli/cycles_text.h"
#include "client/cli/figures.h"
#include "client/cli/methods_text.h"
#include "client/cli/schedules_text.h"
#include "client/cli/verdict_text.h"
#include "report/figures.h"
#include "report/headline.h"

namespace paddock::cli {
namespace {

using reports::runner_of;

// Longer lists are left to report.json.
constexpr std::size_t kMaxLayers = 10;
constexpr std::size_t kMaxEntries = 20;
constexpr std::size_t kRegionBarWidth = 20;
constexpr std::size_t kLayerBarWidth = 10;

// The first `count` of `items`, by falling cost.
template <typename Item, typename Cost>
std::vector<const Item*> costliest(const google::protobuf::RepeatedPtrField<Item>& items, Cost cost,
                                   std::size_t count) {
  std::vector<const Item*> sorted(items.pointer_begin(), items.pointer_end());
  std::ranges::stable_sort(sorted, std::greater{}, cost);
  sorted.resize(std::min(sorted.size(), count));
  return sorted;
}

// Headline figures, each with its source.
struct Summary {
  void add(const char* name, std::string figure, std::string source) {
    table.add({name, {std::move(figure), Style::Bold}, {std::move(source), Style::Dim}});
  }
  void add_bytes(const char* name, std::uint64_t bytes, std::string source) {
    add(name, grouped(bytes) + " B", std::move(source));
  }

  Table table{"<><"};
};

class ReportWriter {
 public:
  ReportWriter(const v1::Job& job, const Palette& palette)
      : job_(job), report_(job.report()), profile_(report_.profile()), palette_(palette) {}

  std::string text() const {
    // The failure, which follows, says what fills the memories and what would fit.
    if (report_.has_misfit())
      return verdict_text(job_, report_.model(), palette_) + '\n' + least_needs() + regions();
    return verdict_text(job_, report_.model(), palette_) + '\n' + notes() + summary() +
           methods_text(report_, palette_) + accuracy_text(report_, palette_) + budgets() +
           baseline_text(report_.baseline(), palette_) + regions() +
           schedules_text(report_, palette_) + layers() + functions_text(profile_, palette_) +
           transposes() + fallbacks() + kernels() +
           figures("Runner flags", "for ExecuTorch's Arm runner; model.cmake sets them",
                   report_.memory().runner_flags()) +
           figures("Counters", "reported by " + runner_of(report_), profile_.counters()) +
           inputs_and_outputs();
  }

 private:
  std::string entry(const std::string& what, const v1::Origin& origin,
                    const std::string& reason) const {
    Table place("<<<");
    place.add({what, reports::layer_name(origin), source_line(origin)});
    return place.render(palette_) + palette_.paragraph(Style::Plain, reason, 4);
  }

  std::string notes() const {
    std::string text;
    for (const std::string& note : report_.notes())
      text += palette_.paragraph(Style::Yellow, note) + '\n';
    return text;
  }

  std::string summary() const {
    Summary summary;
    summarise_time(summary);
    if (reports::is_of_program(report_)) return summary.table.render(palette_);
    summarise_memory(summary);
    summarise_outputs(summary);
    return summary.table.render(palette_);
  }

  std::string least_needs() const {
    const v1::Misfit& misfit = report_.misfit();
    Summary summary;
    if (!report_.memory().regions().empty())
      summary.add_bytes("RAM", misfit.least_ram_bytes(), "the least of the schedules tried");
    if (misfit.has_least_flash_bytes()) summary.add_bytes("Flash", misfit.least_flash_bytes(), "");
    return summary.table.render(palette_);
  }

  std::string what_is_timed() const {
    if (reports::is_of_program(report_)) return "the whole run";
    return report_.methods().empty() ? "one inference" : "one call of " + report_.methods(0).name();
  }

  void summarise_time(Summary& summary) const {
    if (profile_.has_instructions()) {
      summary.add("Instructions", grouped(profile_.instructions()),
                  fmt::format("{}, counted by {}", what_is_timed(), runner_of(report_)));
    }
    if (profile_.has_cycles()) {
      const char* gap = profile_.complete() ? "" : "; INCOMPLETE: without the CPU's operators";
      summary.add("Cycles", grouped(profile_.cycles()), cycle_source_of(profile_) + gap);
      for (const std::string& remark : cycle_remarks(profile_)) summary.add("", "", remark);
    } else {
      summary.add("Cycles", "unknown", "nothing timed this program");
    }
    if (profile_.has_cpu_cycles()) {
      summary.add("CPU cycles", grouped(profile_.cpu_cycles()),
                  profile_.has_cycles() ? "of those: the portable kernels, modelled on QEMU"
                                        : "the portable kernels alone, modelled on QEMU");
    }
    if (const v1::CycleSpread& spread = profile_.spread(); profile_.has_spread()) {
      summary.add("", "",
                  fmt::format("the median of {}, which took from {} to {}",
                              counted(spread.repeats(), "repeat"), grouped(spread.min()),
                              grouped(spread.max())));
    }
    if (profile_.has_milliseconds()) {
      summary.add(
          "Time", time_of(profile_),
          fmt::format("those cycles at {:g} MHz", static_cast<double>(profile_.clock_hz()) / 1e6));
    }
    for (const v1::Tool& tool : report_.tools()) {
      if (tool.settings().empty()) continue;
      summary.add("", "", fmt::format("{} {}: {}", tool.name(), tool.version(), tool.settings()));
    }
    if (!profile_.layers().empty()) {
      summary.add("MACs", grouped(profile_.macs()), "counted from the graph");
    }
    for (const char* label = "Path"; const std::string& sentence : profile_.path())
      summary.add(std::exchange(label, ""), "", sentence);
  }

  void summarise_memory(Summary& summary) const {
    const v1::Memory& memory = report_.memory();
    if (memory.has_npu()) {
      const v1::NpuMemory& npu = memory.npu();
      summary.add_bytes("RAM", planned_bytes(memory), "planned, outside the NPU");
      summary.add_bytes("NPU scratch", npu.scratch_bytes(), "more RAM, planned by Vela");
      summary.add_bytes("NPU fast scratch", npu.fast_scratch_bytes(), "more RAM, planned by Vela");
      summary.add_bytes("NPU weights", npu.weight_bytes(), "encoded by Vela, inside model.pte");
    } else if (memory.excludes_delegate()) {
      summary.add_bytes("RAM", planned_bytes(memory),
                        "planned outside the delegate, which needs more of its own");
    } else if (!memory.regions().empty()) {
      summary.add_bytes("RAM", planned_bytes(memory), "planned, with the kernels' scratch");
    }
    if (memory.has_stack_bytes()) {
      summary.add_bytes("Stack", memory.stack_bytes(), "high-water mark on " + runner_of(report_));
    }
    const std::string constants =
        fmt::format(", with {} B of constants", grouped(memory.constant_bytes()));
    const bool is_pte = flash_bytes(memory) == memory.program_bytes();
    summary.add_bytes("Flash", flash_bytes(memory),
                      (is_pte ? "size of model.pte" : "the model's data and the kernels it needs") +
                          (memory.constant_bytes() > 0 ? constants : ""));
  }

  void summarise_outputs(Summary& summary) const {
    if (!report_.has_execution()) return;
    const v1::Execution& execution = report_.execution();
    const std::string calls = fmt::format("{} on {} inputs", counted(execution.calls(), "call"),
                                          execution.seeded_inputs() ? "seeded" : "your");
    if (report_.has_output_check()) {
      summary.add("Outputs", report_.output_check().passed() ? "match" : "differ",
                  fmt::format("{} against the host evaluator, {}", runner_of(report_), calls));
    } else {
      summary.add("Outputs", "computed", fmt::format("by {}, {}", runner_of(report_), calls));
    }
  }

  std::string budgets() const {
    if (report_.budgets().empty()) return "";
    return palette_.heading("Budgets") + budget_table(report_).render(palette_);
  }

  std::string regions() const {
    const auto& regions = report_.memory().regions();
    if (regions.empty()) return "";
    const auto scratch_in = [&](const v1::Region& region) {
      return reports::npu_scratch_in(region, report_.memory());
    };
    std::uint64_t largest = 0;
    for (const v1::Region& region : regions) {
      largest = std::max(largest, region.used_bytes() + scratch_in(region));
    }

    // The bound is that of one schedule.
    const char* optimal =
        report_.memory().schedules().empty() ? "optimal" : "optimal for the schedule";
    Table table("<<>>>>><", {"Region", "", "Planned", "NPU scratch", "Capacity", "Observed",
                             "Lower bound", ""});
    for (const v1::Region& region : regions) {
      const std::uint64_t used = region.used_bytes();
      const std::uint64_t scratch = scratch_in(region);
      // Scratch fits a region of no bytes only where nobody has given its size.
      const bool limited =
          region.has_capacity_bytes() && (region.capacity_bytes() > 0 || scratch == 0);
      table.add({region.name(),
                 {bar(used + scratch, limited ? region.capacity_bytes() : largest, kRegionBarWidth),
                  limited ? Style::Cyan : Style::Dim},
                 grouped(used),
                 scratch > 0 ? grouped(scratch) : "",
                 limited ? grouped(region.capacity_bytes()) : "no limit set",
                 region.has_observed_bytes() ? grouped(region.observed_bytes()) : "",
                 grouped(region.lower_bound_bytes()),
                 region.optimal() && used > 0 ? optimal : ""});
    }
    const bool observed = std::ranges::any_of(regions, &v1::Region::has_observed_bytes);
    return palette_.heading("Memory",
                            "bytes, planned by the compiler" +
                                (observed ? " and observed on " + runner_of(report_) : "")) +
           table.render(palette_);
  }

  // Layers are ranked by the best measure of time that the job obtained.
  std::string layers() const {
    const auto& layers = profile_.layers();
    if (layers.empty()) return "";
    auto cost = &v1::Layer::macs;
    std::string measure = "MACs counted from the graph";
    if (std::ranges::any_of(layers, &v1::Layer::has_cycles)) {
      cost = &v1::Layer::cycles;
      measure = "cycles " + cycle_source_of(profile_);
    } else if (std::ranges::any_of(layers, &v1::Layer::has_instructions)) {
      cost = &v1::Layer::instructions;
      measure = "instructions counted by " + runner_of(report_);
    }
    std::uint64_t total = 0;
    for (const v1::Layer& layer : layers) total += std::invoke(cost, layer);

    Table table("<>><>><<<", {"", "Share", "Cycles", "Waiting for", "Instructions", "MACs",
                              "Operator", "Module", "Source"});
    const std::vector<const v1::Layer*> shown = costliest(layers, cost, kMaxLayers);
    for (const v1::Layer* layer : shown) {
      const std::uint64_t own = std::invoke(cost, layer);
      table.add({{bar(own, std::invoke(cost, shown.front()), kLayerBarWidth), Style::Cyan},
                 percent(own, total),
                 layer->has_cycles() ? grouped(layer->cycles()) : "",
                 waits_text(layer->split()),
                 layer->has_instructions() ? grouped(layer->instructions()) : "",
                 layer->macs() > 0 ? grouped(layer->macs()) : "",
                 layer->op(),
                 reports::layer_name(layer->origin()),
                 source_line(layer->origin())});
    }
    return palette_.heading("Costliest layers", fmt::format("{} of {}, by {}", shown.size(),
                                                            grouped(layers.size()), measure)) +
           table.render(palette_);
  }

  std::string transposes() const {
    const auto& transposes = report_.graph().remaining_transposes();
    if (transposes.empty()) return "";
    const auto shown = costliest(transposes, &v1::Transpose::size_bytes, kMaxEntries);
    std::string text = palette_.heading(
        "Transposes",
        fmt::format(
            "{} left by layout choice{}", grouped(transposes.size()),
            std::ssize(shown) < transposes.size() ? "; the largest here, all in the JSON" : ""));
    for (const v1::Transpose* transpose : shown) {
      text +=
          entry(grouped(transpose->size_bytes()) + " B", transpose->origin(), transpose->reason()) +
          palette_.paragraph(Style::Cyan, transpose->advice(), 4);
    }
    return text;
  }

  std::string fallbacks() const {
    const v1::Graph& graph = report_.graph();
    if (graph.fallback_ops().empty()) return "";
    const std::size_t count = graph.fallback_ops().size();
    std::string text = palette_.heading(
        "Left to the CPU",
        fmt::format("{} beside {}{}", counted(count, "portable operator"),
                    counted(graph.partitions(), "partition"),
                    count > kMaxEntries ? "; the first here, all in the JSON" : ""));
    for (const v1::FallbackOp& op : graph.fallback_ops() | std::views::take(kMaxEntries)) {
      text += entry(op.op(), op.origin(), op.reason());
    }
    return text;
  }

  std::string kernels() const {
    const auto& names = report_.graph().kernels();
    if (names.empty()) return "";
    return palette_.heading("Kernels to link", "ExecuTorch's, which the firmware must have") +
           palette_.paragraph(Style::Plain, fmt::to_string(fmt::join(names, " ")));
  }

  std::string figures(std::string_view title, std::string_view remark,
                      const google::protobuf::RepeatedPtrField<v1::Figure>& figures) const {
    if (figures.empty()) return "";
    Table table("<>");
    for (const v1::Figure& figure : figures) table.add({figure.name(), grouped(figure.value())});
    return palette_.heading(title, remark) + table.render(palette_);
  }

  std::string inputs_and_outputs() const {
    if (report_.outputs().empty() && report_.methods().empty()) return "";
    Table table("<<<<<");
    const auto add = [&table](const char* role, const std::string& prefix, const v1::Edge& tensor) {
      table.add({{role, Style::Dim},
                 prefix + tensor.name(),
                 fmt::format("{}[{}]", tensor.dtype(), fmt::join(tensor.shape(), ",")),
                 tensor.layout() == "contiguous" ? "" : tensor.layout(),
                 tensor.has_scale() ? fmt::format("scale {:.7g}, zero point {}", tensor.scale(),
                                                  tensor.zero_point())
                                    : ""});
    };
    const auto add_all = [&](const auto& owner, const std::string& prefix) {
      for (const v1::Edge& tensor : owner.inputs()) add("in", prefix, tensor);
      for (const v1::Edge& tensor : owner.outputs()) add("out", prefix, tensor);
    };
    if (report_.methods().empty()) add_all(report_, "");
    for (const v1::Method& method : report_.methods()) add_all(method, method.name() + ".");
    return palette_.heading("Edges", "as the deployed program has them") + table.render(palette_);
  }

  const v1::Job& job_;
  const v1::Report& report_;
  const v1::Profile& profile_;
  const Palette& palette_;
};

}  // namespace

std::string report_text(const v1::Job& job, const Palette& palette) {
  return ReportWriter(job, palette).text();
}

}  // namespace paddock::cli
