// The changes to the program are tried one on top of another, from the least drastic on, until it
// fits. That bounds the compiles, and finds a remedy where RAM and flash each need their own.
#include "core/pipeline/remedies.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/pipeline/registry.h"
#include "core/support/error.h"

namespace paddock {
namespace {

using quantize::OptionValue;

// The job's options with some changes, and what they give.
struct Trial {
  std::vector<std::string> titles;
  std::vector<OptionValue> changes;
  CompileOptions options;
  std::shared_ptr<const Compilation> made;

  bool fits() const { return made->shortfalls.empty() && !lacks_flash(); }
  bool lacks_ram() const { return missing_ram(made->shortfalls) > 0; }
  bool lacks_flash() const { return missing_flash() > 0; }
  std::uint64_t missing_flash() const {
    const std::uint64_t bytes = made->program.flash_bytes.value_or(0);
    return bytes - std::min(bytes, flash_limit(options.target, options.backend).value_or(bytes));
  }
  std::uint64_t missing() const { return missing_ram(made->shortfalls) + missing_flash(); }
  // Whether the quantizer might choose otherwise for another size of RAM or flash.
  bool was_tailored() const {
    const std::optional<quantize::Summary>& summary = made->quantization;
    return options.quantize.weights == quantize::WeightType::Auto ||
           (summary && !(summary->int16_layers.empty() && summary->float_layers.empty()));
  }
  bool has_node(bool (*is_it)(ir::Value)) const {
    return std::ranges::any_of(made->graph.nodes(), is_it);
  }
};

struct Change {
  const char* title;
  const char* option;
  const char* value;
  bool (*may_help)(const Trial&);
  void (*apply)(CompileOptions&);
};

bool is_float_layer(ir::Value node) {
  return node.dtype() == ir::Dtype::Float32 && tosa::is_tosa(node) && tosa::count_macs(node) > 0;
}

constexpr std::array kChanges{
    Change{"quantization", "calibration", "random",
           [](const Trial& now) { return !now.made->quantization && now.has_node(is_float_layer); },
           [](CompileOptions& options) { options.quantize.random_calibration = true; }},
    Change{"int8 inputs and outputs", "io", "int8",
           [](const Trial& now) {
             return now.lacks_ram() && now.options.io != Io::Int8 &&
                    (now.options.io == Io::Int16 || now.has_node(boundary::is_conversion));
           },
           [](CompileOptions& options) { options.io = Io::Int8; }},
    Change{"int8 activations", "precision", "int8",
           [](const Trial& now) {
             const std::optional<quantize::Summary>& summary = now.made->quantization;
             return summary && ((now.lacks_ram() && !summary->int16_layers.empty()) ||
                                !summary->float_layers.empty());
           },
           [](CompileOptions& options) {
             options.quantize.precision = quantize::Precision::Int8;
             options.quantize.stop_at_min_sqnr = false;
           }},
    Change{"int4 weights", "weights", "auto",
           [](const Trial& now) {
             return now.lacks_flash() && now.made->quantization &&
                    now.options.quantize.weights == quantize::WeightType::Int8;
           },
           [](CompileOptions& options) { options.quantize.weights = quantize::WeightType::Auto; }},
};

std::string list_of(const std::vector<std::string>& phrases) {
  return fmt::to_string(fmt::join(phrases, ", and "));
}

Remedy remedy_of(const Trial& trial, const Program& program) {
  const Target& target = trial.options.target;
  std::vector<std::string> obstacles;
  for (const Shortfall& shortfall : find_shortfalls(program, target)) {
    obstacles.push_back(
        fmt::format("{} is still {} bytes short", shortfall.memory, shortfall.missing()));
  }
  const BackendOptions& options = trial.options.backend;
  if (options.flash_budget_bytes && program.flash_bytes > options.flash_budget_bytes)
    obstacles.emplace_back("it misses the flash budget");
  for (const memory::Budget& budget : options.memory.budgets) {
    const auto& regions = program.memory.regions;
    const auto use = std::ranges::find(regions, budget.region, &memory::RegionUse::name);
    if (use != regions.end() && use->used_bytes > budget.bytes)
      obstacles.push_back(fmt::format("it misses the {} budget", budget.region));
  }
  return {.title = fmt::to_string(fmt::join(trial.titles, ", ")),
          .options = trial.changes,
          .obstacle = list_of(obstacles),
          .ram_bytes = ram_bytes_of(program),
          .ram_capacity_bytes = ram_capacity_for(program, target),
          .flash_bytes = program.flash_bytes,
          .flash_capacity_bytes = target.flash_capacity_bytes};
}

Remedy remedy_of(const Trial& trial) {
  Remedy remedy = remedy_of(trial, trial.made->program);
  const std::optional<Measurement>& measurement = trial.made->measurement;
  if (!measurement || measurement->reference == Measurement::Reference::None) return remedy;
  if (!trial.options.quantize.random_calibration)
    remedy.sqnr_db = measurement->assessment.comparison().least_sqnr_db();
  if (measurement->assessment.fails()) remedy.obstacle = "it is then not accurate enough";
  return remedy;
}

std::uint64_t chip_ram_of(const Target& board) {
  std::uint64_t bytes = 0;
  for (const Region& region : board.regions) bytes += region.chip_bytes.value_or(0);
  return bytes;
}

class Search {
 public:
  Search(const UserData& data, const std::function<Bytes()>& read_model)
      : data_(data), read_model_(read_model) {}

  std::vector<Remedy> run(const Trial& given) && {
    Trial lossless = given;  // The last whose weights do not depend on the flash limit.
    Trial furthest = given;
    for (const Change& change : kChanges) {
      if (furthest.fits() || !change.may_help(furthest)) continue;
      const std::optional<Trial> next = try_change(furthest, change);
      if (!next) continue;
      remedies_.push_back(remedy_of(*next));
      // Quantizing opens the way for the others, even where it saves nothing itself.
      if (next->missing() >= furthest.missing() && &change != kChanges.data()) continue;
      furthest = *next;
      if (next->options.quantize.weights == given.options.quantize.weights) lossless = *next;
    }
    try_more_room(given);
    if (given.lacks_flash() && !furthest.lacks_flash()) try_more_room(furthest);
    // Each board with an NPU takes Vela some seconds, which is spent only if the chip is too small.
    const bool is_costly = given.options.target.kind->runtime != Runtime::Paddock &&
                           has_own_capacities(given.options.target) &&
                           std::ranges::any_of(remedies_, &std::string::empty, &Remedy::obstacle);
    if (!is_costly && !try_boards(given) && !lossless.changes.empty()) try_boards(lossless);
    std::ranges::stable_partition(remedies_, &std::string::empty, &Remedy::obstacle);
    return std::move(remedies_);
  }

 private:
  // Nothing if the model or the target refuses the options.
  template <typename Make>
  static auto unless_refused(Make make) -> std::optional<decltype(make())> {
    try {
      return make();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Internal) throw;
      return std::nullopt;
    }
  }

  Trial compiled(Trial trial) const {
    trial.made = std::make_shared<Compilation>(compile(read_model_(), trial.options, data_));
    return trial;
  }

  std::optional<Trial> try_change(Trial trial, const Change& change) const {
    trial.titles.emplace_back(change.title);
    trial.changes.emplace_back(change.option, change.value);
    change.apply(trial.options);
    return unless_refused([&] { return compiled(trial); });
  }

  // For a trial whose target alone has changed since it was made. Every Cortex-M takes the same
  // graph, so only the back end runs again, unless the graph was tailored to the old one.
  std::optional<Remedy> on_new_target(const Trial& trial) const {
    return unless_refused([&] {
      const Target& target = trial.options.target;
      if (target.kind->runtime != Runtime::Paddock || !trial.made->fallbacks.empty() ||
          trial.was_tailored() || trial.made->has_methods)
        return remedy_of(compiled(trial));
      return remedy_of(trial, backend_for(target).build({trial.made->graph, trial.made->signature,
                                                         target, trial.options.backend}));
    });
  }

  void try_more_room(const Trial& trial) {
    if (!trial.lacks_ram() || try_room(trial, 0, "more RAM")) return;
    // Tiles take flash. The first schedule is the largest.
    const Program& program = trial.made->program;
    if (!program.schedules.empty() && program.schedules.front().ram_bytes > ram_bytes_of(program)) {
      try_room(trial, program.schedules.front().ram_bytes - ram_bytes_of(program),
               "RAM for whole tensors");
    }
  }

  // With `extra` bytes beyond what the first region lacks. Returns whether the program then fits.
  bool try_room(Trial trial, std::uint64_t extra, const char* title) {
    std::vector<Region>& regions = trial.options.target.regions;
    for (const Shortfall& shortfall : trial.made->shortfalls) {
      if (shortfall.memory == kFlash) continue;
      Region& region = regions[region_index(regions, shortfall.memory)];
      const std::uint64_t bytes = shortfall.needed_bytes + std::exchange(extra, 0);
      if (bytes > region.chip_bytes.value_or(bytes)) return false;
      set_capacity(regions, region.name, bytes);
      trial.changes.emplace_back("region", fmt::format("{}={}", region.name, bytes));
    }
    trial.titles.emplace_back(title);
    const std::optional<Remedy> remedy = on_new_target(trial);
    if (remedy) remedies_.push_back(*remedy);
    return remedy && remedy->obstacle.empty();
  }

  // Returns whether any fits.
  bool try_boards(const Trial& from) {
    const Target& own = from.options.target;
    const Program& program = from.made->program;
    std::vector<Target> boards = board_presets();
    // Code and tiles differ a little from board to board, but not by a tenth of the whole.
    const auto is_hopeless = [](std::uint64_t has, std::uint64_t needs) {
      return has < needs - needs / 10;
    };
    std::erase_if(boards, [&](const Target& board) {
      return board.kind != own.kind || board.name == own.name ||
             is_hopeless(board.flash_capacity_bytes.value_or(UINT64_MAX),
                         program.memory.constant_bytes) ||
             (from.lacks_ram() && is_hopeless(chip_ram_of(board), ram_bytes_of(program)));
    });
    std::ranges::stable_sort(boards, {}, chip_ram_of);

    const std::size_t before = remedies_.size();
    for (const Target& board : boards) {
      Trial trial = from;
      trial.titles.push_back(board.name);
      trial.changes.emplace_back("target", board.name);
      if (!own.description.empty()) trial.changes.emplace_back("target-file", "");
      if (has_own_capacities(own)) trial.changes.emplace_back("region", "");
      // The job's vela.ini stays, and the old target's goes with it.
      std::string& config = trial.options.backend.vela.config_file;
      if (config == own.vela_config) config = board.vela_config;
      trial.options.target = board;
      std::optional<Remedy> remedy = on_new_target(trial);
      if (remedy && remedy->obstacle.empty()) remedies_.push_back(*std::move(remedy));
    }
    return remedies_.size() > before;
  }

  // Whether the job has replaced any capacity of its target.
  static bool has_own_capacities(const Target& target) {
    const Target described = select_target(target.name, target.description);
    return !std::ranges::equal(target.regions, described.regions, {}, &Region::capacity_bytes,
                               &Region::capacity_bytes);
  }

  const UserData& data_;
  const std::function<Bytes()>& read_model_;
  std::vector<Remedy> remedies_;
};

}  // namespace

std::vector<Remedy> try_remedies(const Compilation& misfit, const CompileOptions& options,
                                 const UserData& data, const std::function<Bytes()>& read_model) {
  Trial given{.options = options, .made = {std::shared_ptr<void>(), &misfit}};
  given.options.will_run = given.options.dump_ir = given.options.backend.emit_c = false;
  return Search(data, read_model).run(given);
}

}  // namespace paddock
