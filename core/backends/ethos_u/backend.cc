#include "core/backends/ethos_u/backend.h"

#include <algorithm>

#include "core/backends/delegates/assemble.h"
#include "core/backends/delegates/compile_specs.h"
#include "core/backends/delegates/link.h"
#include "core/backends/ethos_u/blame.h"
#include "core/backends/ethos_u/budget.h"
#include "core/backends/ethos_u/passes/passes.h"
#include "core/backends/ethos_u/tflite.h"
#include "core/backends/ethos_u/vela.h"
#include "core/backends/shortfalls.h"
#include "core/ir/tosa/inference.h"
#include "core/ir/tosa/ops.h"
#include "core/support/text.h"

namespace paddock::ethos_u {
namespace {

using ir::Dtype;
using ir::Value;

// What Ethos-U55 and U65 lack at any size.
bool needs_u85(Value node) {
  using namespace tosa;  // NOLINT(google-build-using-namespace): a list of operators.
  const Dtype operand = node.operand(0).dtype();
  return operand == Dtype::Bool || node.dtype() == Dtype::Bool ||
         (node.is(kCast) && operand == Dtype::Int32) ||
         (node.is(kMatmul) && operand == Dtype::Int16) ||
         is_any(node, {&kBitwiseAnd, &kBitwiseNot, &kBitwiseOr, &kBitwiseXor, &kGather, &kIntdiv,
                       &kLogicalRightShift, &kScatter});
}

// The file's other operators are constants, and copies of outputs at its end.
void credit_cycles(const delegates::WrittenPartition& partition, const VelaResult& result,
                   std::vector<Layer>& layers) {
  for (const auto& [position, cycles] : result.operator_cycles) {
    const auto next = std::ranges::lower_bound(partition.positions, position);
    Layer& layer = next == partition.positions.end() ? layers.back()
                                                     : layers[next - partition.positions.begin()];
    layer.cycles = layer.cycles.value_or(0) + cycles;
  }
}

bool is_worse_in_any_way(const VelaResult& ours, const VelaResult& other) {
  return ours.cycles > other.cycles || ours.scratch_bytes > other.scratch_bytes ||
         ours.fast_scratch_bytes > other.fast_scratch_bytes ||
         ours.weights.size() + ours.commands.size() > other.weights.size() + other.commands.size();
}

// The NPU has this extension, though ExecuTorch's compile specs leave it out.
tosa::Spec with_double_round(tosa::Spec spec) {
  spec.extensions.emplace_back("doubleround");
  return spec;
}

class NpuDelegator final : public delegates::Delegator {
 public:
  // If it `shares_regions`, the planner gets only what the scratch leaves.
  NpuDelegator(const Target& target, const Vela& vela, bool shares_regions, ByteView source)
      : Delegator(with_double_round(tosa::parse_spec(target.tosa_spec)), std::nullopt),
        stated_spec_(tosa::parse_spec(target.tosa_spec)),
        vela_(vela),
        shares_regions_(shares_regions),
        source_(source) {}

  const NpuFacts& facts() const { return facts_; }

  void add_tflite(Program& program) {
    if (source_.empty()) return;
    if (!tflite()) {
      program.notes.push_back("There is no model_vela.tflite, as Vela refused the file: " +
                              tflite().error());
      return;
    }
    program.files["model_vela.tflite"] = tflite()->file;
    if (shares_program_) {
      program.notes.emplace_back("model.pte has the NPU program of model_vela.tflite.");
    } else {
      program.notes.push_back(fmt::format(
          "These figures and outputs are model.pte's. Vela estimates {} cycles for the NPU's part "
          "of model_vela.tflite.",
          grouped(tflite()->cycles)));
    }
  }

  std::optional<Error> why_unsupported(Value node) const override {
    if (auto fault = Delegator::why_unsupported(node); fault || is_u85()) return fault;
    const bool is_oversized = has_oversized_kernel(node);
    if (!is_oversized && !needs_u85(node)) return std::nullopt;
    return unsupported("{} has no {} of {}{}", accelerator(), tosa::operator_name(node),
                       ir::name_of(node.operand(node.is(tosa::kSelect) ? 1 : 0).dtype()),
                       is_oversized ? " with so large a kernel" : "")
        .at(ir::to_string(node.origin()))
        .remedy("Ethos-U85 has it.");
  }

  delegates::CompiledPartition compile(const delegates::WrittenPartition& partition,
                                       std::vector<Layer>& layers) override {
    auto result = vela_.compile(partition.file);
    if (!result && vela_.settings().sram_limit) throw does_not_fit("{}", result.error());
    if (!result) throw find_blame(vela_, partition.graph, spec(), result.error());
    ensure(has_ports_of(partition.graph, *result),
           "Vela has changed a partition's inputs or outputs");
    for (Layer& layer : layers) layer.kernel = "ethos-u";
    std::optional<VelaResult> direct;
    if (!source_.empty() && tflite())
      direct = in_place_of(partition.graph, layers, source_, *tflite(), accelerator());
    if (direct && is_worse_in_any_way(*result, *direct)) {
      shares_program_ = true;
      result = *std::move(direct);
      for (const auto& [layer, cycles] : result->operator_cycles) layers[layer].cycles = cycles;
    } else {
      credit_cycles(partition, *result, layers);
    }
    facts_.scratch_bytes = std::max(facts_.scratch_bytes, result->scratch_bytes);
    facts_.fast_scratch_bytes = std::max(facts_.fast_scratch_bytes, result->fast_scratch_bytes);
    facts_.weight_bytes += result->weights.size();
    facts_.cycles += result->cycles;
    facts_.clock_hz = result->clock_hz;
    return {"EthosUBackend", compile_specs(), delegate_blob(*result)};
  }

  std::vector<Region> room_in(std::vector<Region> regions) const override {
    return shares_regions_ ? without_scratch(std::move(regions), facts_) : regions;
  }

 private:
  const std::string& accelerator() const { return vela_.settings().accelerator; }
  bool is_u85() const { return family_of(accelerator()) == Family::U85; }

  const std::expected<VelaTflite, std::string>& tflite() {
    if (!tflite_) tflite_ = vela_.compile_tflite(source_);
    return *tflite_;
  }

  std::vector<pte::CompileSpec> compile_specs() const {
    std::vector<pte::CompileSpec> list = delegates::to_list({stated_spec_}, "vela");
    if (!is_u85()) list.front().value += "+u55";
    list.insert(list.begin() + 1, {"compile_flags", vela_.settings().text()});
    list.push_back({"target", accelerator()});
    return list;
  }

  tosa::Spec stated_spec_;
  const Vela& vela_;
  bool shares_regions_;
  ByteView source_;
  std::optional<std::expected<VelaTflite, std::string>> tflite_;
  bool shares_program_ = false;
  NpuFacts facts_;
};

// If it `shares_regions`, the planner gets only what the scratch leaves.
Program build_with(const Settings& settings, const BuildRequest& request, bool shares_regions) {
  const Vela vela(request.options.tool, settings);
  const ByteView source = has_branch_or_loop(request.source) ? ByteView() : request.source;
  NpuDelegator delegator(request.target, vela, shares_regions, source);
  Program program = delegates::assemble(request, delegator);
  delegator.add_tflite(program);
  if (source.size() != request.source.size()) {
    program.notes.emplace_back(
        "There is no model_vela.tflite, as the emulator cannot check one with branches or loops.");
  }
  if (program.partitions == 0) return program;
  NpuFacts facts = delegator.facts();
  program.tool = {vela.version(), settings.text()};
  size_runner(facts, program, settings.options);
  program.npu = std::move(facts);
  return program;
}

// The scratch counts against the regions. Its size is unknown until Vela has run, so the first
// attempt ignores it. If the total does not fit, Vela runs again with a limit on SRAM, and at last
// for the least that it can do with.
Program build(const BuildRequest& request) {
  const Target& target = request.target;
  const auto missing = [&](const Program& program) {
    return missing_ram(find_shortfalls(program, target));
  };
  const Settings given = Settings::resolve(target.core, request.options.vela);
  Program best = build_with(given, request, false);
  if (!best.npu || missing(best) == 0) return best;

  Settings limited = given;
  limited.sram_limit = sram_limit_for(best.memory, *best.npu);
  Settings smallest = given;
  smallest.options.smallest = true;
  for (const Settings* settings : {&limited, &smallest}) {
    if (settings == &limited && !limited.sram_limit) continue;
    try {
      Program program = build_with(*settings, request, true);
      if (missing(program) < missing(best)) best = std::move(program);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::DoesNotFit) throw;  // Vela gave up on its limit.
    }
    if (missing(best) == 0) break;
  }
  return best;
}

Program link(const LinkRequest& request) {
  Program whole = delegates::link(request);
  if (whole.npu) {
    size_runner(*whole.npu, whole,
                Settings::resolve(request.target.core, request.options.vela).options);
  }
  return whole;
}

}  // namespace

const Backend kBackend{.name = "ethos-u",
                       .serves = &kEthosUTargets,
                       // Each unrolled step has commands and weights of its own.
                       .most_unrolled = 128,
                       .restrict_arithmetic =
                           [](quantize::Limits& limits, const Target& target) {
                             if (family_of(target.core) == Family::U85) return;
                             limits.has_int16_matmul = false;
                             limits.accumulator_bits = 40;
                           },
                       .before_layout =
                           [](const ir::Graph& graph, const Target& target) {
                             return avoid_limits(graph, family_of(target.core));
                           },
                       .after_layout =
                           [](const ir::Graph& graph, const Target& target) {
                             return avoid_wrong_fusions(suit_vela(graph, family_of(target.core)),
                                                        target.core);
                           },
                       .build = build,
                       .link = link,
                       .also_compiles = ".tflite"};

}  // namespace paddock::ethos_u
