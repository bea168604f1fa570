#include "core/pipeline/compile.h"

#include <algorithm>
#include <utility>

#include "core/backends/refused.h"
#include "core/data/bulk.h"
#include "core/frontends/fed_back.h"
#include "core/ir/text.h"
#include "core/ir/tosa/spec.h"
#include "core/ir/verify.h"
#include "core/pipeline/integer_io.h"
#include "core/pipeline/joined_methods.h"
#include "core/pipeline/method_build.h"
#include "core/pipeline/quantization.h"
#include "core/pipeline/registry.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/transforms/decompose/dynamic_layers.h"
#include "core/transforms/fold/fold.h"
#include "core/transforms/fourier/fourier.h"
#include "core/transforms/layout/choose_layouts.h"
#include "core/transforms/layout/explain.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/lower/portable.h"
#include "core/transforms/quantize/islands.h"
#include "core/transforms/simplify/simplify.h"

namespace paddock {
namespace {

constexpr std::int64_t kValuesInDumps = 8;
constexpr std::size_t kCallsToCheck = 2;
constexpr std::size_t kCallsToCheckState = 8;

class Pipeline {
 public:
  explicit Pipeline(const CompileOptions& options)
      : options_(options), backend_(backend_for(options.target)) {}

  Compilation run(Bytes model, const UserData& data) {
    check_quantize_request(options_.quantize, data);
    check_weights_request(options_, data);
    const Frontend& frontend = frontend_for(model);
    if (frontend.gives == OperatorSet::Tosa) refuse_what_needs_aten(frontend, data);
    const ImportOptions importing{options_.shapes, data.inputs, options_.states,
                                  backend_.most_unrolled, options_.main_method};
    ImportedModel imported =
        joined(with_outputs_fed_back(frontend.import(model, importing), importing));
    result_.notes = std::move(imported.notes);
    if (frontend.extension == backend_.also_compiles) keep_source(std::move(model), frontend, data);
    model = Bytes();
    result_.constraints = {lower::to_tosa(fold::fold(imported.constraints.checks)),
                           std::move(imported.constraints.ranges)};
    if (frontend.gives == OperatorSet::Aten) {
      settle_dynamic_quantization(imported.graph, data);
      compile_aten(checked_imported("1-import", std::move(imported.graph)), imported.signature,
                   data);
    } else {
      take_data(imported.graph, imported.signature, data);
      build(checked_lowered("1-import", std::move(imported.graph)), imported.signature);
    }
    result_.shortfalls = find_shortfalls(result_.program, options_.target);
    if (result_.shortfalls.empty()) evaluate_program();
    result_.inputs = data_.inputs;
    result_.sequence = data_.sequence;
    result_.names_methods = data_.names_methods;
    return finish();
  }

 private:
  Compilation finish() {
    if (!result_.check) result_.check = check_.result();
    for (auto& [stage, text] : dumps_) result_.dumps.push_back({stage, std::move(text)});
    std::ranges::stable_sort(result_.dumps, {}, &IrDump::stage);
    return std::move(result_);
  }

  ImportedModel joined(ImportedModel imported) {
    result_.has_methods = !imported.methods.empty();
    if (result_.has_methods) {
      result_.methods = methods_of(imported);
      return join_imported(imported);
    }
    if (options_.main_method.empty() || options_.main_method == "forward") return imported;
    throw bad_input("the model has no method but forward")
        .remedy(fmt::format("Leave out {}.", option_ref("main-method")));
  }

  void build_all(const ir::Graph& graph, const Signature& signature, bool calibrated) {
    if (result_.methods.empty()) return lower_and_build(graph, signature, calibrated);
    const auto compile_method = [&](MethodRequest request) {
      Pipeline part(request.options);
      part.check_ = StageCheck(std::move(request.calls_to_check));
      part.state_layouts_ = &request.state_layouts;
      part.lower_and_build(request.graph, request.signature, calibrated);
      return part.finish();
    };
    build_methods(graph, check_.calls(), options_, compile_method, result_);
  }

  void refuse_what_needs_aten(const Frontend& frontend, const UserData& data) const {
    constexpr const char* kRemedy = "Give the model that it was made from instead.";
    if (asks_to_quantize(options_.quantize, data))
      throw unsupported("a {} file cannot be quantized", frontend.extension).remedy(kRemedy);
    if (!backend_.has_delegate)
      throw unsupported("portable kernels do not run TOSA").remedy(kRemedy);
  }

  void keep_source(Bytes model, const Frontend& frontend, const UserData& data) {
    if (!options_.states.empty()) {
      result_.notes.push_back(fmt::format("With {}, only model.pte is written, and no {} file.",
                                          option_ref("state"), frontend.extension));
      return;
    }
    if (!asks_to_quantize(options_.quantize, data)) {
      source_ = std::move(model);
      return;
    }
    result_.notes.push_back(
        fmt::format("Only model.pte is quantized. For a {0} to ship, give a quantized {0} file.",
                    frontend.extension));
  }

  void settle_dynamic_quantization(ir::Graph& graph, const UserData& data) {
    if (!aten::has_dynamic_quantization(graph)) return;
    using enum aten::DynamicRounding;
    const bool has_kernels = options_.target.kind->runtime == Runtime::Paddock;
    const bool quantizes = asks_to_quantize(options_.quantize, data);
    graph = aten::with_dynamic_layers(graph, quantizes ? None : has_kernels ? Kernel : Formula);
    if (quantizes) {
      result_.notes.emplace_back("Calibrated scales replace the model's dynamic ones.");
    } else if (!arithmetic_limits(options_).has_float) {
      result_.notes.push_back(
          fmt::format("{} needs fixed scales, so the dynamically quantized layers run in float on "
                      "portable kernels. Give {} to fix them.",
                      options_.target.name, option_ref("calibration")));
    }
  }

  void compile_aten(ir::Graph graph, const Signature& signature, const UserData& data) {
    Guarantee folding{{.reorders_sums = true, .regroups = true}};
    ir::Graph folded = checked_imported("2-fold", fold::fold(graph, &folding.counterparts));

    const bool quantizes = asks_to_quantize(options_.quantize, data);
    check_precision(folded, options_.target, quantizes);
    take_data(graph, signature, data);
    check_.compare("2-fold", graph, folded, folding);
    graph = std::move(folded);
    if (fourier::has_transforms(graph)) graph = with_suited_transforms(graph, quantizes);
    if (quantizes)
      graph = checked("2-quantize", quantized(graph, signature), {"aten", "control", "custom"});
    build_all(graph, signature, quantizes);
  }

  ir::Graph with_suited_transforms(const ir::Graph& graph, bool quantizes) {
    Guarantee guarantee{{.reorders_sums = true, .regroups = true}};
    ir::Graph fused = fourier::fuse(graph, &guarantee.counterparts);
    check_.compare("2-fourier", graph, fused, guarantee);
    if (quantizes) fused = fourier::fuse_log1p(fused);
    if (const quantize::Limits limits = arithmetic_limits(options_); !limits.has_fourier_kernels) {
      // A kept transform that the quantizer leaves in float would leave the delegate.
      using enum fourier::Kept;
      const fourier::Kept kept =
          limits.has_int16_layers && !limits.has_float ? All : WithLogarithms;
      ir::Graph expanded = fourier::expand(fused, quantizes ? kept : None, &guarantee.counterparts);
      check_.compare("2-fourier", fused, expanded, guarantee);
      fused = std::move(expanded);
    }
    return checked_imported("2-fourier", std::move(fused));
  }

  void lower_and_build(const ir::Graph& graph, Signature signature, bool calibrated) {
    const quantize::Limits limits = arithmetic_limits(options_);
    const lower::Options lowering{.calibrated = calibrated,
                                  .accumulator_bits = limits.accumulator_bits,
                                  .prefers_tosa = options_.target.kind->runtime != Runtime::Paddock,
                                  .has_fourier_kernels = limits.has_fourier_kernels,
                                  .has_int16_layers = limits.has_int16_layers};

    FallbackSet fallback;
    if (!backend_.has_delegate) fallback = FallbackSet::everything("the target has no delegate");
    const auto falls_back = [&](ir::Value node) { return fallback.contains(node); };
    const std::size_t given_layouts = state_layouts_ != nullptr ? state_layouts_->size() : 0;
    for (;;) {
      if (state_layouts_ != nullptr) state_layouts_->resize(given_layouts);
      try {
        build(
            checked_lowered("3-lower", lowered(graph, {falls_back, lower::to_portable}, lowering)),
            signature);
        break;
      } catch (const Refused& refused) {
        if (!fallback.add(refused)) throw;
      }
    }
    if (fallback.empty() && state_layouts_ == nullptr) return;
    result_.fallbacks = fallback.calls_in(result_.graph);
    // The host has no portable kernels, so it computes the same things in TOSA. For a method it
    // chooses no layouts, so that all agree on the states.
    result_.graph = with_io(simplified(lowered(graph, {falls_back}, lowering)), signature);
  }

  void take_data(const ir::Graph& imported, const Signature& signature, const UserData& data) {
    data_ = read_data(signature, result_.constraints, options_.quantize, data, result_.methods);
    accuracy_.emplace(imported, signature, options_.quantize, data, data_);
    const std::size_t count = imported.states().empty() ? kCallsToCheck : kCallsToCheckState;
    Calls calls = (data_.inputs.empty() ? data_.samples : data_.inputs).first(count);
    // A compile without data executes nothing, which keeps it quick.
    if (calls.empty() && options_.will_run)
      calls = seeded_calls(result_.methods, signature.inputs, result_.constraints, count);
    check_ = StageCheck(std::move(calls));
  }

  // One pass over the calls gives both the accuracy and the outputs.
  void evaluate_program() {
    std::optional<OutputFile> outputs;
    const Methods& methods = result_.methods;
    if (options_.will_run && !data_.inputs.empty()) {
      const Signature& main = methods.empty() ? result_.signature : methods[0].signature;
      outputs = data_.names_methods ? OutputFile(methods, data_.sequence)
                                    : OutputFile(main.outputs, data_.inputs.stacking());
    }
    const auto save = [&](std::size_t call, const std::vector<ir::Tensor>& all) {
      if (methods.empty()) return outputs->add(all);
      outputs->add(items_at(all, methods.outputs(data_.sequence[call])), data_.sequence[call]);
    };
    if (!outputs && !accuracy_->has_reference()) return;
    const UserCalls& calls = accuracy_->calls();
    evaluate_calls(result_.graph, result_.signature, accuracy_->float_model(), calls,
                   [&](std::size_t call, const CallResult& result) {
                     accuracy_->add(call, result);
                     if (outputs) save(call, result.program);
                     if (options_.on_progress) options_.on_progress(call + 1, calls.size());
                   });
    if (outputs) result_.outputs = outputs->finish();
    result_.measurement = accuracy_->conclude(result_.graph);
  }

  ir::Graph lowered(const ir::Graph& graph, const lower::Fallback& fallback,
                    const lower::Options& lowering) {
    Guarantee guarantee{
        {.reorders_sums = true, .fixed_point = true, .calibrated = lowering.calibrated}};
    ir::Graph result = lower::to_tosa(graph, fallback, lowering, &guarantee.counterparts);
    check_.compare("3-lower", graph, result, guarantee);
    return result;
  }

  ir::Graph quantized(const ir::Graph& graph, const Signature& signature) {
    const quantize::Data data = data_to_quantize(data_, !graph.states().empty());
    quantize::Limits limits = arithmetic_limits(options_);
    limits.flash_excess = [&](const ir::Graph& candidate) {
      Pipeline trial(options_);
      trial.result_.methods = result_.methods;
      trial.build_all(candidate, signature, true);
      const Program& program = trial.result_.program;
      const std::uint64_t bytes = program.flash_bytes.value_or(program.pte.size());
      return static_cast<std::int64_t>(
          bytes - std::min(bytes, flash_limit(options_.target, options_.backend).value()));
    };
    quantize::Result made =
        quantize::is_quantized(graph)
            ? quantize::quantize_islands(graph, data.samples, options_.quantize, limits)
            : quantize::quantize(graph, data, options_.quantize, limits);
    check_widths(made.summary, options_.target);
    result_.quantization = std::move(made.summary);
    result_.accuracy = std::move(made.accuracy);
    accuracy_->take_float_model(graph, std::move(made.measured));
    return std::move(made.graph);
  }

  // Each step replaces the graph, so that no more than two are held at once.
  void build(ir::Graph graph, Signature signature) {
    graph = checked_lowered("4-simplify", simplified(graph));
    graph = with_io(std::move(graph), signature);
    const auto advance = [&](std::string_view stage, ir::Graph next,
                             const eval::AllowedDifferences& allowed = {}) {
      check_.compare(stage, graph, next, {.allowed = allowed, .signature = &signature});
      graph = std::move(next);
    };
    const Target& target = options_.target;
    if (backend_.before_layout != nullptr) {
      advance(fmt::format("4-{}", backend_.name), backend_.before_layout(graph, target));
      advance("4-simplify", simplify(graph));
    }
    const std::int64_t max_rank = tosa::parse_spec(target.tosa_spec).max_rank();
    advance("5-layout",
            state_layouts_ != nullptr ? choose_shared_layouts(graph, max_rank, *state_layouts_)
                                      : choose_layouts(graph, max_rank),
            {.reorders_sums = true});
    advance("4-simplify", simplify(graph));
    if (backend_.after_layout != nullptr)
      advance(fmt::format("5-{}", backend_.name), backend_.after_layout(graph, target));
    result_.graph = checked_lowered("5-layout", std::move(graph));
    result_.signature = std::move(signature);
    result_.transposes = explain_transposes(result_.graph, result_.signature);
    result_.program =
        backend_.build({result_.graph, result_.signature, target, options_.backend, source_});
  }

  ir::Graph simplified(const ir::Graph& graph) {
    ir::Graph result = simplify(graph);
    check_.compare("4-simplify", graph, result, {});
    return result;
  }

  ir::Graph with_io(ir::Graph graph, Signature& signature) {
    if (options_.io == Io::Float) return graph;
    ir::Graph result =
        with_integer_io(graph, signature, options_.io == Io::Int16, options_.tolerates_float_io);
    check_.compare("4-io", graph, result, {.signature = &signature});
    return result;
  }

  ir::Graph checked(const std::string& stage, ir::Graph graph,
                    std::initializer_list<std::string_view> operator_sets) {
    ir::verify(graph, operator_sets);
    if (options_.dump_ir)
      dumps_[stage] = ir::print(graph, {.origins = true, .max_values = kValuesInDumps});
    return graph;
  }

  ir::Graph checked_imported(const std::string& stage, ir::Graph graph) {
    return checked(stage, std::move(graph), {"aten", "tosa", "boundary", "control", "custom"});
  }

  ir::Graph checked_lowered(const std::string& stage, ir::Graph graph) {
    return checked(stage, std::move(graph), {"tosa", "boundary", "portable", "control", "custom"});
  }

  const CompileOptions& options_;
  const Backend& backend_;
  Bytes source_;
  std::map<std::string, std::string> dumps_;  // By stage; a later attempt replaces an earlier one.
  JobData data_;
  std::optional<AccuracyEvaluator> accuracy_;
  StageCheck check_;
  std::vector<layout::Layout>* state_layouts_ = nullptr;  // Only for one of several methods.
  Compilation result_;
};

}  // namespace

Compilation compile(Bytes model, const CompileOptions& options, const UserData& data) {
  const Target& target = options.target;
  if (options.backend.emit_c && target.kind->runtime != Runtime::Paddock) {
    throw bad_input("a C bundle is for Cortex-M targets, and {} is not one", target.name)
        .remedy(fmt::format("Leave out {}, and ship model.pte with ExecuTorch's runtime.",
                            option_ref("emit", "c")));
  }
  if (!target.kind->tool.program.empty() && options.backend.tool.empty())
    throw unsupported("{} needs {}", target.name, target.kind->tool.title);
  return Pipeline(options).run(std::move(model), data);
}

}  // namespace paddock
