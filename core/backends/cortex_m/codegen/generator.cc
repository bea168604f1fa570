#include "core/backends/cortex_m/codegen/generator.h"

#include <algorithm>
#include <utility>

#include "core/backends/cortex_m/codegen/adder.h"
#include "core/backends/cortex_m/codegen/loader.h"
#include "core/backends/cortex_m/codegen/packing.h"
#include "core/backends/cortex_m/codegen/row.h"
#include "core/target/cores.h"

namespace paddock::cortex_m::codegen {
namespace {

using runtime::Instructions;

// A byte of code must save this many cycles of an inference.
constexpr double kCyclesPerByte = 2;
// A depthwise routine spells out every tap.
constexpr std::int64_t kMostTaps = 49;

Instructions instructions_of(const Target& target) {
  const std::string& name = find_core(target.core)->instruction_set.name;
  if (name == "helium") return Instructions::Helium;
  return name == "dsp" ? Instructions::Dsp : Instructions::Baseline;
}

// A Cortex-M3 runs the code of an M0+. The library makes better use of its registers, which counts
// where no weight is used twice, half of each pair is padding, or a depthwise filter is large.
bool is_faster_in_mainline_library(const Window& window) {
  if (window.depthwise) return window.x.taps * window.y.taps > 3 * 3;
  return window.pixels() == 1 || window.channels == 1;
}

// What the constants of one row cost beyond their loads.
double flash_waits(const RowPlan& plan, const timing::Machine& machine) {
  const timing::Memory& flash = machine.memories.at(timing::kFlash);
  const timing::Cache& cache =
      machine.has_unified_cache ? machine.instruction_cache : machine.data_cache;
  const runtime::FilterPacking& packing = plan.routine.packing;
  const int line = cache.size > 0 ? cache.line : 4;
  const bool stays = plan.copies_groups || packing.group_size() <= cache.size;
  const int pixels = plan.routine.tile_pixels;
  const int passes = stays ? 1 : (plan.row.pixels + pixels - 1) / pixels;
  return 1.0 * passes * packing.groups(plan.row.channels) * packing.group_size() *
         flash.wait_states / line;
}

// Declines filters that none of the method's formats can hold.
std::optional<runtime::Routine> routine_for(const std::vector<Filter>& filters,
                                            const Method& method, runtime::Routine routine) {
  const auto format =
      std::ranges::find_if(method.weights, [&](auto each) { return suit(filters, each); });
  if (format == method.weights.end()) return std::nullopt;
  const std::int32_t depth = int32(std::ssize(filters[0].weights));
  routine.patch_format = method.patches;
  routine.packing = {.depth = *format == runtime::WeightFormat::Winograd
                                  ? depth / 3 * 4
                                  : runtime::round_up(depth, method.block),
                     .block = static_cast<std::uint8_t>(method.block),
                     .format = *format,
                     .shares_scaling = !routine.is_depthwise && share_scaling(filters)};
  if (routine.packing.shares_scaling) routine.scaling = filters[0].scaling;
  return routine;
}

void append(Bytes& bytes, const Bytes& more) {
  bytes.insert(bytes.end(), more.begin(), more.end());
}

}  // namespace

Generator::Generator(const Target& target, Effort effort)
    : instructions_(instructions_of(target)),
      is_mainline_(find_core(target.core)->instruction_set.name == "mainline"),
      machine_(target.machine),
      effort_(std::move(effort)) {}

std::optional<GeneratedLayer> Generator::generate(const Narrowed& narrowed, const Window& window,
                                                  const runtime::Arithmetic* residual) {
  if (window.depthwise && (window.is_flat || window.x.taps * window.y.taps > kMostTaps)) return {};
  if (effort_.leaves_to_library(narrowed.source)) return {};
  if (is_mainline_ && is_faster_in_mainline_library(window)) return {};
  std::vector methods = {method_of(instructions_, window.depthwise)};
  if (instructions_ == Instructions::Dsp && suits_winograd(window) &&
      window.pixels() >= effort_.winograd_pixels && channel_unit(window, methods[0].patches) == 2) {
    methods.push_back(winograd_method());
  }
  const std::vector<Filter> filters =
      filters_of(narrowed, window,
                 window.depthwise ? methods[0].block : channel_unit(window, methods[0].patches));
  if (!suit_routines(filters)) return {};

  std::vector<Candidate> candidates;
  for (const Method& method : methods) {
    const std::optional<runtime::Routine> routine = routine_for(filters, method,
                                                                {.instructions = instructions_,
                                                                 .rounding = narrowed.rounding(),
                                                                 .is_depthwise = window.depthwise});
    if (!routine) continue;
    for (Candidate& candidate : candidates_for(*routine, window, method, effort_.goal)) {
      candidate.plan.row.narrowing = candidate.strip.convolution.row.narrowing = narrowed.narrowing;
      candidates.push_back(candidate);
    }
  }
  const std::optional<Candidate> best = fastest(candidates);
  if (!best) return {};
  const bool is_one_patch =
      residual == nullptr && is_fully_connected(window) && instructions_ != Instructions::Baseline;
  const bool reads_source = is_one_patch && instructions_ == Instructions::Helium;
  return GeneratedLayer{
      .kernel = is_one_patch ? runtime::Kernel::GeneratedFullyConnected : methods[0].kernel,
      .strip = best->strip,
      .operands = {{{.data = pack(filters, best->plan.routine)},
                    {.data = link(*best, reads_source, residual)}}},
      .scratch_bytes = best->plan.panel_bytes() + best->plan.spill_bytes()};
}

std::optional<Candidate> Generator::fastest(const std::vector<Candidate>& candidates) {
  std::optional<Candidate> best;
  for (const Candidate& candidate : candidates) {
    if (best && effort_.goal == Goal::Tiles) break;
    // Copying pays only where a group overflows the cache.
    const RowPlan& plan = candidate.plan;
    if (plan.copies_groups && (machine_.has_unified_cache ||
                               plan.routine.packing.group_size() <= machine_.data_cache.size))
      continue;
    if (code_of(plan).is_valid && (!best || cost_of(candidate) < cost_of(*best))) best = candidate;
  }
  return best;
}

double Generator::cost_of(const Candidate& candidate) {
  const Code& code = code_of(candidate.plan);
  const Window& window = candidate.strip.window;
  const double rows =
      static_cast<double>(window.pixels()) / static_cast<double>(window.x.output_size);
  return rows * (code.cycles + flash_waits(candidate.plan, machine_)) +
         kCyclesPerByte * static_cast<double>(code.bytes.size());
}

const Code& Generator::code_of(const RowPlan& plan) {
  Bytes key = struct_bytes(plan.routine);
  append(key, struct_bytes(plan.row));
  append(key, array_bytes<int>({plan.last_pixels, plan.unrolled_steps, plan.copies_groups}));
  const auto [entry, is_new] = known_.try_emplace(std::move(key));
  if (is_new) entry->second = assemble_row(plan, machine_);
  return entry->second;
}

// The Routine, and its functions after it.
Bytes Generator::link(const Candidate& candidate, bool reads_source,
                      const runtime::Arithmetic* residual) {
  runtime::Routine routine = candidate.plan.routine;
  Bytes code = code_of(candidate.plan).bytes;
  const auto place = [&](const std::optional<Code>& function) -> std::uint32_t {
    if (!function) return 0;
    append(code, function->bytes);
    return sizeof(routine) + code.size() - function->bytes.size();
  };
  if (!reads_source) {
    routine.load_at = place(assemble_loader(candidate.strip.convolution.strip, routine, machine_));
  }
  if (residual != nullptr)
    routine.add_at = place(assemble_adder(*residual, instructions_, machine_));
  Bytes bytes = struct_bytes(routine);
  append(bytes, code);
  return bytes;
}

}  // namespace paddock::cortex_m::codegen
