#include "server/steps/report.h"

#include <algorithm>
#include <memory>
#include <numeric>

#include "core/support/error.h"
#include "server/common/ids.h"
#include "server/common/messages.h"
#include "server/steps/methods.h"
#include "server/steps/path.h"

namespace paddock::server {
namespace {

const char* layout_name(const ir::Ints& order) {
  if (std::ranges::is_sorted(order)) return "contiguous";
  const bool channels_last = order == ir::Ints{0, 2, 3, 1} || order == ir::Ints{0, 2, 3, 4, 1};
  return channels_last ? "channels_last" : "permuted";
}

v1::Edge to_message(const TensorSpec& spec) {
  v1::Edge message;
  message.set_name(spec.name);
  message.set_dtype(std::string(ir::name_of(spec.type.dtype)));
  message.mutable_shape()->Assign(spec.type.shape.begin(), spec.type.shape.end());
  message.set_layout(layout_name(spec.dim_order));
  message.mutable_dim_order()->Assign(spec.dim_order.begin(), spec.dim_order.end());
  message.set_quantized_in_model(spec.own_quantization.has_value());
  if (const ir::Quantization* quantization = spec.quantization()) {
    message.set_scale(quantization->scales.at(0));
    message.set_zero_point(static_cast<std::int32_t>(quantization->zero_points.at(0)));
  }
  return message;
}

v1::Transpose to_message(const TransposeNote& note) {
  v1::Transpose message;
  *message.mutable_origin() = describe(note.origin);
  message.set_size_bytes(note.bytes);
  message.set_reason(note.reason);
  message.set_advice(note.advice);
  return message;
}

v1::FallbackOp to_message(const FallbackOp& fallback) {
  v1::FallbackOp message;
  message.set_op(fallback.op);
  message.set_reason(fallback.reason);
  *message.mutable_origin() = describe(fallback.origin);
  return message;
}

v1::Figure to_message(const RunnerFlag& flag) {
  v1::Figure message;
  message.set_name(flag.name);
  message.set_value(flag.bytes);
  return message;
}

v1::Region to_message(const memory::RegionUse& region) {
  v1::Region message;
  message.set_name(region.name);
  message.set_mem_id(region.mem_id);
  if (region.capacity_bytes) message.set_capacity_bytes(*region.capacity_bytes);
  message.set_used_bytes(region.used_bytes);
  message.set_lower_bound_bytes(region.lower_bound_bytes);
  message.set_optimal(region.optimal);
  return message;
}

v1::Buffer to_message(const memory::BufferUse& buffer) {
  v1::Buffer message;
  message.set_name(buffer.name);
  message.set_region(buffer.region);
  message.set_offset(buffer.offset);
  message.set_size_bytes(buffer.size_bytes);
  message.set_first_step(buffer.first_step);
  message.set_last_step(buffer.last_step);
  *message.mutable_origin() = describe(buffer.origin);
  return message;
}

v1::Layer to_message(const Layer& layer) {
  v1::Layer message;
  message.set_name(layer.name);
  message.set_op(layer.op);
  *message.mutable_origin() = describe(layer.origin);
  message.set_macs(layer.macs * layer.runs.value_or(1));
  message.set_kernel(layer.kernel);
  message.set_constant_bytes(layer.constant_bytes);
  message.mutable_inputs()->Add(layer.inputs.begin(), layer.inputs.end());
  if (layer.partition) message.set_partition(*layer.partition);
  if (layer.cycles) message.set_cycles(*layer.cycles * layer.runs.value_or(1));
  if (layer.runs) message.set_runs(*layer.runs);
  return message;
}

v1::Schedule to_message(const ScheduleFacts& schedule) {
  v1::Schedule message;
  message.set_ram_bytes(schedule.ram_bytes);
  message.set_estimated_cycles(schedule.estimated_cycles);
  message.set_chosen(schedule.chosen);
  message.set_steps(schedule.steps);
  for (const ScheduleFacts::Chain& facts : schedule.chains) {
    v1::Schedule::Chain& chain = *message.add_chains();
    chain.set_first_layer(facts.first_layer);
    chain.set_last_layer(facts.last_layer);
    chain.set_layers(facts.layers);
    chain.set_tiles(facts.tiles);
    chain.mutable_shape()->Assign(facts.shape.begin(), facts.shape.end());
    chain.mutable_tile_shape()->Assign(facts.tile_shape.begin(), facts.tile_shape.end());
  }
  return message;
}

template <typename Item, typename Message>
void describe_each(const std::vector<Item>& items,
                   google::protobuf::RepeatedPtrField<Message>* messages) {
  for (const Item& item : items) *messages->Add() = to_message(item);
}

void convert_cycles_to_time(v1::Profile& profile) {
  profile.clear_milliseconds();
  if (!profile.has_cycles() || profile.clock_hz() == 0) return;
  profile.set_milliseconds(1e3 * static_cast<double>(profile.cycles()) /
                           static_cast<double>(profile.clock_hz()));
}

void add_npu_facts(v1::Report& report, const NpuFacts& npu) {
  v1::Memory& memory = *report.mutable_memory();
  memory.mutable_npu()->set_scratch_bytes(npu.scratch_bytes);
  memory.mutable_npu()->set_fast_scratch_bytes(npu.fast_scratch_bytes);
  memory.mutable_npu()->set_weight_bytes(npu.weight_bytes);
  describe_each(npu.runner_flags, memory.mutable_runner_flags());

  v1::Profile& profile = *report.mutable_profile();
  profile.set_cycles(npu.cycles);
  profile.set_cycle_source(v1::Profile::ESTIMATED);
  profile.set_complete(report.graph().fallback_ops().empty());
  if (!profile.path().empty()) add_up_estimates(profile);
  if (!profile.has_clock_hz()) profile.set_clock_hz(npu.clock_hz);  // The target's comes first.
  convert_cycles_to_time(profile);
}

int step_count(const v1::Profile& profile) {
  return profile.step_layers().empty() ? profile.layers_size() : profile.step_layers_size();
}

// Workers count by step, and a layer that is split has many.
int layer_of(const v1::Profile& profile, int step) {
  return profile.step_layers().empty() ? step : static_cast<int>(profile.step_layers(step));
}

void set_per_layer(v1::Profile& profile,
                   const google::protobuf::RepeatedField<std::uint64_t>& counts,
                   void (v1::Layer::*set)(std::uint64_t)) {
  if (counts.empty()) return;
  ensure(counts.size() == step_count(profile), "the worker counted {} layers in a program of {}",
         counts.size(), step_count(profile));
  std::vector<std::uint64_t> sums(profile.layers_size());
  for (int step = 0; step < counts.size(); ++step) sums.at(layer_of(profile, step)) += counts[step];
  for (std::size_t index = 0; v1::Layer & layer : *profile.mutable_layers()) {
    (layer.*set)(sums[index++]);
  }
}

void record_runs(v1::Profile& profile,
                 const google::protobuf::RepeatedField<std::uint64_t>& counts) {
  if (profile.path().empty()) return;
  ensure(counts.size() == step_count(profile), "the worker counted the runs of other layers");
  std::vector<std::uint64_t> runs(profile.layers_size());
  for (int step = 0; step < counts.size(); ++step) runs.at(layer_of(profile, step)) = counts[step];
  follow_path(profile, runs);
}

void record_instruction_runs(v1::Profile& profile,
                             const google::protobuf::RepeatedField<std::uint64_t>& counts) {
  if (profile.path().empty()) return;
  follow_path(profile, runs_by_layer(profile, {counts.data(), counts.data() + counts.size()}));
  if (profile.has_cycles()) add_up_estimates(profile);
  convert_cycles_to_time(profile);
}

void add_split(v1::CycleSplit& sum, const v1::CycleSplit& more) {
  sum.set_compute(sum.compute() + more.compute());
  for (const v1::Figure& waits : more.waits()) {
    const auto known = std::ranges::find(*sum.mutable_waits(), waits.name(), &v1::Figure::name);
    if (known == sum.mutable_waits()->end()) {
      *sum.add_waits() = waits;
    } else {
      known->set_value(known->value() + waits.value());
    }
  }
}

// Every time from silicon is of an integer network.
bool is_mostly_float(const v1::Profile& profile) {
  std::uint64_t float_macs = 0;
  std::uint64_t other_macs = 0;
  for (const v1::Layer& layer : profile.layers())
    (layer.kernel().ends_with("_float") ? float_macs : other_macs) += layer.macs();
  return float_macs > other_macs;
}

void record_model(v1::Profile& profile, const v1::Measurements& measurements) {
  profile.clear_cycle_error();
  if (measurements.has_cycle_error() && !is_mostly_float(profile))
    profile.set_cycle_error(measurements.cycle_error());
  if (measurements.has_timing_model()) profile.set_timing_model(measurements.timing_model());
  if (measurements.has_split()) *profile.mutable_split() = measurements.split();
  if (measurements.layer_splits_size() != step_count(profile)) return;
  for (int step = 0; const v1::CycleSplit& split : measurements.layer_splits()) {
    add_split(*profile.mutable_layers(layer_of(profile, step++))->mutable_split(), split);
  }
}

// All of a profile's cycles have one source, so a device's total also clears the layers' estimates.
void replace_cycles(v1::Report& report, const v1::Measurements& measurements) {
  v1::Profile& profile = *report.mutable_profile();
  // Nothing is known of the CPU's share in a program that Paddock did not compile.
  const bool npu_does_all =
      !profile.layers().empty() && report.graph().fallback_ops().empty() && profile.path().empty();
  if (!profile.path().empty() && measurements.layer_runs().empty()) {
    describe_path(profile);
    profile.add_path("The cycles are for the path that the device took, which it does not report.");
  }
  profile.set_cycles(measurements.cycles());
  profile.set_cycle_source(measurements.cycle_source());
  profile.set_complete(!measurements.npu_cycles_only() || npu_does_all);
  for (v1::Layer& layer : *profile.mutable_layers()) layer.clear_cycles();
  set_per_layer(profile, measurements.layer_cycles(), &v1::Layer::set_cycles);
  record_model(profile, measurements);
  if (measurements.has_spread()) *profile.mutable_spread() = measurements.spread();
  if (measurements.has_clock_hz()) profile.set_clock_hz(measurements.clock_hz());
  convert_cycles_to_time(profile);
}

// Vela's estimate leaves out the portable kernels, whose modelled cycles complete it.
void add_portable_cycles(v1::Report& report, const v1::Measurements& measurements) {
  v1::Profile& profile = *report.mutable_profile();
  const auto& cycles = measurements.portable_cycles();
  profile.set_cpu_cycles(std::reduce(cycles.begin(), cycles.end()));
  profile.set_timing_model(measurements.timing_model());
  std::vector<v1::Layer*> layers;
  for (v1::Layer& layer : *profile.mutable_layers()) {
    if (!layer.has_partition()) layers.push_back(&layer);
  }
  if (!profile.layers().empty()) {
    ensure(std::ssize(layers) == cycles.size(), "the worker timed {} of {} portable kernels",
           cycles.size(), layers.size());
    for (int index = 0; v1::Layer * layer : layers) layer->set_cycles(cycles[index++]);
  }
  // A finished .pte comes without an estimate.
  if (report.graph().partitions() > 0 && !profile.has_cycles()) return;
  if (!profile.has_cycles()) profile.set_cycle_source(v1::Profile::MODELLED);
  profile.set_cycles(profile.cycles() + profile.cpu_cycles());
  profile.set_complete(true);
  convert_cycles_to_time(profile);
}

}  // namespace

v1::Origin describe(const ir::Origin& origin) {
  v1::Origin message;
  message.set_node(origin.node);
  message.set_module(origin.module);
  message.set_file(origin.file);
  if (origin.line > 0) message.set_line(static_cast<std::uint32_t>(origin.line));
  return message;
}

v1::Report describe(const Program& program, const Signature& signature, const Target& target,
                    const std::vector<FallbackOp>& fallbacks,
                    const std::vector<TransposeNote>& transposes) {
  v1::Report report;
  report.set_target(target.name);
  *report.add_tools() = make_tool("compiler", program_version());
  describe_each(signature.inputs, report.mutable_inputs());
  describe_each(signature.outputs, report.mutable_outputs());

  v1::Graph& graph = *report.mutable_graph();
  graph.set_partitions(program.partitions);
  describe_each(fallbacks, graph.mutable_fallback_ops());
  graph.set_transposes(static_cast<std::uint32_t>(transposes.size()));
  describe_each(transposes, graph.mutable_remaining_transposes());
  graph.mutable_kernels()->Assign(program.kernels.begin(), program.kernels.end());

  v1::Memory& memory = *report.mutable_memory();
  describe_each(program.memory.regions, memory.mutable_regions());
  describe_each(program.memory.buffers, memory.mutable_buffers());
  describe_each(program.schedules, memory.mutable_schedules());
  memory.set_constant_bytes(program.memory.constant_bytes);
  memory.set_program_bytes(program.pte.size());
  memory.set_excludes_delegate(!program.tosa_partitions.empty() && !program.npu);
  if (program.flash_bytes) memory.set_flash_bytes(*program.flash_bytes);
  if (target.flash_capacity_bytes) memory.set_flash_capacity_bytes(*target.flash_capacity_bytes);

  v1::Profile& profile = *report.mutable_profile();
  describe_each(program.layers, profile.mutable_layers());
  profile.mutable_step_layers()->Assign(program.step_layers.begin(), program.step_layers.end());
  for (const v1::Layer& layer : profile.layers()) profile.set_macs(profile.macs() + layer.macs());
  describe_path(profile);
  if (target.clock_hz) profile.set_clock_hz(*target.clock_hz);
  if (program.npu) add_npu_facts(report, *program.npu);
  if (program.npu && target.cycle_error) profile.set_cycle_error(*target.cycle_error);
  return report;
}

v1::Report describe(const Compilation& compilation, const Target& target) {
  v1::Report report = describe(compilation.program, compilation.signature, target,
                               compilation.fallbacks, compilation.transposes);
  if (!compilation.methods.empty()) add_methods(report, compilation, target);
  if (const std::optional<CompilerCheck>& check = compilation.check) {
    v1::CompilerCheck& message = *report.mutable_compiler_check();
    message.set_passed(check->passed());
    message.set_calls(static_cast<std::uint32_t>(check->calls));
    message.set_stage(check->stage);
    message.set_difference(check->difference);
  }
  return report;
}

std::vector<TensorSpec> specs_of(const google::protobuf::RepeatedPtrField<v1::Edge>& edges) {
  std::vector<TensorSpec> specs;
  for (const v1::Edge& message : edges) {
    const std::optional<ir::Dtype> dtype = ir::dtype_named(message.dtype());
    if (!dtype) throw internal_error("the report has the unknown dtype {}", message.dtype());
    ir::Type type{.dtype = *dtype, .shape = {message.shape().begin(), message.shape().end()}};
    if (message.has_scale() && !message.quantized_in_model()) {
      type.quantization =
          std::make_shared<ir::Quantization>(ir::Quantization{.scales = {message.scale()},
                                                              .zero_points = {message.zero_point()},
                                                              .min = ir::lowest(*dtype),
                                                              .max = ir::highest(*dtype)});
    }
    specs.push_back({.name = message.name(),
                     .type = type,
                     .dim_order = {message.dim_order().begin(), message.dim_order().end()}});
  }
  return specs;
}

void add_measurements(v1::Report& report, const v1::Device& device,
                      const v1::Measurements& measurements) {
  report.mutable_execution()->set_driver(device.driver());
  report.mutable_execution()->set_worker(device.worker());
  report.mutable_execution()->set_device(device.name());
  report.mutable_tools()->MergeFrom(device.tools());
  report.mutable_notes()->MergeFrom(measurements.notes());

  v1::Profile& profile = *report.mutable_profile();
  if (!measurements.layer_runs().empty()) {
    const bool ran_pte = device.driver() == kNpuEmulatorDriver;
    (ran_pte ? record_instruction_runs : record_runs)(profile, measurements.layer_runs());
  }
  if (measurements.has_instructions()) profile.set_instructions(measurements.instructions());
  set_per_layer(profile, measurements.layer_instructions(), &v1::Layer::set_instructions);
  *profile.mutable_counters() = measurements.counters();
  if (measurements.has_cycles()) replace_cycles(report, measurements);
  if (!measurements.portable_cycles().empty()) add_portable_cycles(report, measurements);

  v1::Memory& memory = *report.mutable_memory();
  if (measurements.has_stack_bytes()) memory.set_stack_bytes(measurements.stack_bytes());
  for (const v1::RegionObservation& observation : measurements.regions()) {
    for (v1::Region& region : *memory.mutable_regions()) {
      if (region.mem_id() != observation.mem_id()) continue;
      region.set_observed_bytes(observation.observed_bytes());
    }
  }
}

}  // namespace paddock::server
