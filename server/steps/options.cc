#include "server/steps/options.h"

#include <algorithm>
#include <set>

#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "options/job_options.h"

namespace paddock::server {
namespace {

Target to_target(const v1::CompileOptions& message) {
  Target target = select_target(message.target(), message.target_file());
  std::set<std::string> seen;
  for (const v1::RegionCapacity& capacity : message.memory().capacities()) {
    if (!seen.insert(capacity.region()).second) {
      throw bad_input("the capacity of region {} is given twice", capacity.region());
    }
    set_capacity(target.regions, capacity.region(), capacity.capacity_bytes());
  }
  return target;
}

// The back ends would pass over these, and the job would answer another question than it asked.
void refuse_idle_options(const v1::CompileOptions& message, const Target& target) {
  for_each_field(message, [&](const google::protobuf::Message&, const Field& field) {
    for (const auto& option : field.options().GetRepeatedExtension(v1::job_option)) {
      if (is_in_scope(*target.kind, option.scope())) continue;
      throw bad_input("{} has no effect on {}: it is for {}", option_ref(option.name()),
                      target.name, title_of(option.scope()))
          .remedy("Leave it out.");
    }
  });
}

memory::Options to_plan_options(const v1::MemoryOptions& message) {
  const auto enabled = [&](v1::MemoryOptions::Saving saving) {
    return std::ranges::count(message.disabled_savings(), saving) == 0;
  };
  memory::Options options{.plan_inputs = !message.unplanned_inputs(),
                          .plan_outputs = !message.unplanned_outputs(),
                          .savings = {.alias = enabled(v1::MemoryOptions::ALIAS),
                                      .in_place = enabled(v1::MemoryOptions::IN_PLACE),
                                      .overlap = enabled(v1::MemoryOptions::OVERLAP),
                                      .fuse = enabled(v1::MemoryOptions::FUSE),
                                      .reorder = enabled(v1::MemoryOptions::REORDER),
                                      .split = enabled(v1::MemoryOptions::SPLIT)}};
  for (const v1::Placement& placement : message.placements()) {
    options.placements.push_back({.pattern = placement.pattern(), .region = placement.region()});
    if (placement.has_offset()) options.placements.back().offset = placement.offset();
  }
  for (const v1::Bar& bar : message.bars()) {
    options.bars.push_back({.op = bar.op(), .region = bar.region()});
  }
  return options;
}

VelaOptions to_vela_options(const v1::VelaOptions& message) {
  return {.system_config = message.system_config(),
          .memory_mode = message.memory_mode(),
          .config_file = message.config_file(),
          .smallest = message.goal() == v1::VelaOptions::SIZE};
}

std::optional<quantize::Precision> to_precision(v1::QuantizeOptions::Precision precision) {
  switch (precision) {
    case v1::QuantizeOptions::INT8: return quantize::Precision::Int8;
    case v1::QuantizeOptions::INT16: return quantize::Precision::Int16;
    case v1::QuantizeOptions::FLOAT: return quantize::Precision::Float;
    default: return std::nullopt;
  }
}

std::optional<quantize::WeightType> to_weight_type(v1::QuantizeOptions::Weights::Type type) {
  switch (type) {
    case v1::QuantizeOptions::Weights::INT8: return quantize::WeightType::Int8;
    case v1::QuantizeOptions::Weights::INT4: return quantize::WeightType::Int4;
    case v1::QuantizeOptions::Weights::AUTO: return quantize::WeightType::Auto;
    default: return std::nullopt;
  }
}

quantize::Options to_quantize_options(const v1::QuantizeOptions& message) {
  quantize::Options options{.random_calibration = message.random_calibration(),
                            .precision = to_precision(message.precision())};
  for (const std::string& pattern : message.int16_modules())
    options.modules.push_back({pattern, quantize::Precision::Int16});
  for (const v1::QuantizeOptions::ModulePrecision& rule : message.module_precisions()) {
    const std::optional<quantize::Precision> precision = to_precision(rule.precision());
    if (!precision) {
      throw bad_input("the modules {} are given no precision", rule.pattern())
          .remedy("Choose int8, int16 or float.");
    }
    options.modules.push_back({rule.pattern(), *precision});
  }
  options.weights = to_weight_type(message.weights()).value_or(quantize::WeightType::Int8);
  for (const v1::QuantizeOptions::Weights& rule : message.module_weights()) {
    const std::optional<quantize::WeightType> type = to_weight_type(rule.type());
    if (!type || type == quantize::WeightType::Auto) {
      throw bad_input("the modules {} are given no type of weights", rule.pattern())
          .remedy("Choose int8 or int4.");
    }
    options.module_weights.push_back({rule.pattern(), *type});
  }
  if (message.ranges() == v1::QuantizeOptions::MIN_MAX) options.ranges = quantize::Ranges::MinMax;
  if (message.has_min_sqnr_db()) options.min_sqnr_db = message.min_sqnr_db();
  options.stop_at_min_sqnr = message.precision() == v1::QuantizeOptions::AUTO;
  return options;
}

Io to_io(v1::CompileOptions::Io io) {
  switch (io) {
    case v1::CompileOptions::INT8: return Io::Int8;
    case v1::CompileOptions::INT16: return Io::Int16;
    default: return Io::Float;
  }
}

}  // namespace

CompileOptions to_compile_options(const v1::CompileOptions& message) {
  CompileOptions options{.target = to_target(message),
                         .io = to_io(message.io()),
                         .main_method = message.main_method(),
                         .quantize = to_quantize_options(message.quantize()),
                         .backend = {.memory = to_plan_options(message.memory()),
                                     .vela = to_vela_options(message.vela()),
                                     .emit_c = message.emit_c(),
                                     .library_kernels = message.library_kernels()},
                         .dump_ir = message.dump_ir()};
  refuse_idle_options(message, options.target);
  options.backend.memory.smallest = options.backend.vela.smallest;
  if (options.target.kind->takes_vela_options && message.vela().ByteSizeLong() > 0) {
    options.target.cycle_error.reset();
  }
  if (std::string& config = options.backend.vela.config_file; config.empty()) {
    config = options.target.vela_config;
  }
  if (message.has_tosa_dev_mode()) options.backend.tosa_dev_mode = message.tosa_dev_mode();
  for (const v1::InputShape& shape : message.shapes()) {
    const ir::Shape dimensions(shape.dimensions().begin(), shape.dimensions().end());
    if (!options.shapes.emplace(shape.input(), dimensions).second) {
      throw bad_input("the shape of {} is given twice", shape.input());
    }
  }
  for (const v1::StatePorts& state : message.states()) {
    if (!options.states.emplace(state.input(), state.output()).second)
      throw bad_input("{} is made a state twice", state.input());
  }
  return options;
}

}  // namespace paddock::server
