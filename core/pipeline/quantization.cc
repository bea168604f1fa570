#include "core/pipeline/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/ir/tosa/spec.h"
#include "core/pipeline/registry.h"
#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/transforms/lower/lower.h"
#include "core/transforms/quantize/islands.h"

namespace paddock {
namespace {

std::string how_to_calibrate() {
  return fmt::format("Give sample inputs with {}, or use {} if only speed and memory matter.",
                     option_ref("calibration", "FILE.npz"), option_ref("calibration", "random"));
}

}  // namespace

bool asks_to_quantize(const quantize::Options& options, const UserData& data) {
  return options.random_calibration || !data.calibration.empty();
}

void check_quantize_request(const quantize::Options& options, const UserData& data) {
  if (options.random_calibration && !data.calibration.empty())
    throw bad_input("calibration is either random or from a file, not both");
  if (!data.expected.empty() && data.inputs.empty()) {
    throw bad_input("expected outputs mean nothing without their inputs")
        .remedy(fmt::format("Give those with {}.", option_ref("input", "FILE.npz")));
  }
  if (options.min_sqnr_db && !(std::abs(*options.min_sqnr_db) <= accuracy::kExactDb))
    throw bad_input("{0} must be from -{1} to {1} dB", option_ref("min-sqnr"), accuracy::kExactDb);
  if (options.precision == quantize::Precision::Float) {
    throw bad_input("float is a precision for modules, and not for the whole model")
        .remedy(fmt::format("Leave out {} to run all of it in float.", option_ref("calibration")));
  }
  if (options.stop_at_min_sqnr && !options.min_sqnr_db) {
    throw bad_input("{} needs an accuracy to reach", option_ref("precision", "auto"))
        .remedy(fmt::format("Add {}, or leave out {} and let Paddock weigh the cost.",
                            option_ref("min-sqnr", "DB"), option_ref("precision")));
  }
  if (asks_to_quantize(options, data)) return;
  if (options.precision == quantize::Precision::Int16 || options.stop_at_min_sqnr ||
      !options.modules.empty() || options.ranges != quantize::Ranges::Histogram) {
    throw bad_input("{}, {}, {} and {} apply only when Paddock quantizes a model",
                    option_ref("precision"), option_ref("module-precision"), option_ref("int16"),
                    option_ref("ranges"))
        .remedy(how_to_calibrate());
  }
}

void check_weights_request(const CompileOptions& options, const UserData& data) {
  if (options.quantize.asks_for_int4() && !asks_to_quantize(options.quantize, data)) {
    throw bad_input("{} and {} apply only when Paddock quantizes a model", option_ref("weights"),
                    option_ref("module-weights"))
        .remedy(how_to_calibrate() + " Weights that come as int4 stay so without them.");
  }
  if (options.quantize.weights == quantize::WeightType::Auto &&
      !flash_limit(options.target, options.backend)) {
    throw bad_input("{} needs a flash limit to meet, and {} has none",
                    option_ref("weights", "auto"), options.target.name)
        .remedy(fmt::format("Choose a board, or add {}.", option_ref("budget", "flash=SIZE")));
  }
}

void check_precision(const ir::Graph& graph, const Target& target, bool will_quantize) {
  const bool has_integer_layers = std::ranges::any_of(graph.nodes(), lower::is_lowered);
  const bool is_quantized = has_integer_layers || quantize::is_quantized(graph);
  if (is_quantized && will_quantize && (has_integer_layers || !quantize::has_islands(graph))) {
    throw bad_input("the model is quantized already, so calibration has nothing to do")
        .remedy(fmt::format("Leave out {}, or give the float model.", option_ref("calibration")));
  }
  const tosa::Spec spec = tosa::parse_spec(target.tosa_spec);
  if (will_quantize && !spec.integer) {
    throw unsupported("{} has no integer arithmetic for a quantized model", target.name)
        .remedy(fmt::format("Add +INT to the target, or leave out {}.", option_ref("calibration")));
  }
  if (is_quantized || will_quantize || spec.floating) return;
  if (const ir::Value node = quantize::first_float_arithmetic(graph)) {
    throw unsupported("the model is float, and {} computes only in integers", target.name)
        .at(ir::to_string(node.origin()))
        .remedy(how_to_calibrate());
  }
}

quantize::Limits arithmetic_limits(const CompileOptions& options) {
  const Target& target = options.target;
  const tosa::Spec spec = tosa::parse_spec(target.tosa_spec);
  quantize::Limits limits{.has_float = spec.floating,
                          .has_int16_layers = spec.has("int16"),
                          .has_int16_matmul = spec.has("int16"),
                          .has_fourier_kernels = target.kind->runtime == Runtime::Paddock};
  if (const auto restrict_limits = backend_for(target).restrict_arithmetic)
    restrict_limits(limits, target);
  if (options.io != Io::Float)
    limits.io = options.io == Io::Int8 ? ir::Dtype::Int8 : ir::Dtype::Int16;
  if (!target.regions.empty() && target.regions.front().capacity_bytes) {
    limits.ram_bytes = 0;
    for (const Region& region : target.regions)
      limits.ram_bytes = std::max(*limits.ram_bytes, region.capacity_bytes.value_or(0));
  }
  return limits;
}

void check_widths(const quantize::Summary& summary, const Target& target) {
  if (!summary.needs_int16_layers || tosa::parse_spec(target.tosa_spec).has("int16")) return;
  throw unsupported("{} has no layers with int16 activations", target.name)
      .remedy(fmt::format("Compile for {}+int16.", target.tosa_spec));
}

}  // namespace paddock
