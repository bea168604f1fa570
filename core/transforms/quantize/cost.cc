#include "core/transforms/quantize/cost.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/ir/aten/ops.h"
#include "core/ir/control/blocks.h"
#include "core/transforms/quantize/postprocessing.h"
#include "core/transforms/quantize/scales.h"

namespace paddock::quantize {
namespace {

struct Rates {
  double per_mac;
  double per_layer_element;
  double per_arithmetic_element;
  double per_table_element;
  double element_bytes;
  double weight_bytes;
};

// By Precision. Floats that are quantized later run on the reference kernels. Arithmetic and tables
// of int16 are priced as a Formula; they cost less where a kernel of their own applies.
constexpr std::array kRates{Rates{0.15, 3, 1.5, 0.3, 1, 1}, Rates{0.35, 12, 5, 14, 2, 1},
                            Rates{12, 30, 20, 100, 4, 4}};
constexpr Rates kRatesOfLastFloats{0.6, 5, 4, 12, 4, 4};
constexpr double kDepthwiseSlowdown = 3;
constexpr double kPerLookup = 2;      // In the table of a channel.
constexpr double kPerConversion = 5;  // What it adds to write int16 from int8, or the reverse.

// Costs below these are negligible, so a tiny model does not give up precision to save them.
constexpr Cost kNegligible{.cycles = 50'000, .ram_bytes = 8192, .weight_bytes = 16'384};

constexpr double kCostOfError = 12;
constexpr double kTolerableError = 0.045;  // 27 dB.
constexpr double kCostOfExcess = 40;
constexpr double kLeastDbForCost = 5;

const Rates& rates_of(Precision precision) { return kRates.at(std::to_underlying(precision)); }

}  // namespace

double Cost::logarithm() const {
  return std::log(cycles + kNegligible.cycles) + std::log(ram_bytes + kNegligible.ram_bytes) / 2 +
         std::log(weight_bytes + kNegligible.weight_bytes) / 2;
}

CostModel::CostModel(const Activations& activations, const Limits& limits)
    : activations_(activations) {
  const Operations& operations = activations.operations();
  const std::vector<Stage> stages = find_stages(operations);
  const std::vector<double> runs = control::likely_runs(activations.graph());
  std::set<std::size_t> counted_weights;
  for (const Activation& activation : activations) {
    Work& work = work_.emplace_back();
    work.sources = activation.sources;
    work.runs = runs[activation.node.id()];
    work.elements = static_cast<double>(activation.node.type().elements());
    work.is_last = !limits.io && stages[activation.node.id()] != Stage::Network;
    for (const ir::Value node : activation.operations) {
      const Operation& operation = operations[node];
      auto elements = static_cast<double>(node.type().elements());
      if (operation.kind == Kind::Layer) {
        work.layer_elements += elements;
        work.macs +=
            count_macs(node) * (node.is(aten::kDepthwiseConvolution) ? kDepthwiseSlowdown : 1);
        if (has_weights(node) && counted_weights.insert(node.operand(1).id()).second)
          work.weights += static_cast<double>(node.operand(1).type().elements());
      } else if (operation.kind == Kind::Table) {
        work.table_elements += elements;
      } else if (operation.kind == Kind::Arithmetic) {
        for (const ir::Value read : operation.reads)
          elements = std::max(elements, static_cast<double>(read.type().elements()));
        work.arithmetic_elements += elements;
      }
    }
    if (work.sources.size() == 1 &&
        joins_table_to_channels(activations[work.sources[0]], operations))
      take_over(work, work.sources[0]);
  }
}

// From int8 to int8, a table with the scales of channels around it is one lookup.
void CostModel::take_over(Work& work, std::size_t source) {
  Work& inner = work_[source];
  work.arithmetic_elements += inner.arithmetic_elements;
  work.table_elements += inner.table_elements;
  work.sources = inner.sources;
  work.inner = inner.inner;
  work.inner.push_back(source);
  inner.is_taken_over = true;
}

Cost CostModel::operator()(const Precisions& precisions) const {
  const auto bytes_of = [&](std::size_t index) {
    return work_[index].elements * rates_of(precisions[index]).element_bytes;
  };
  Cost cost;
  for (std::size_t i = 0; i < work_.size(); ++i) {
    const Work& work = work_[i];
    const Activation& activation = activations_[i];
    if (work.is_taken_over) continue;
    Precision read = Precision::Int8;
    double bytes = bytes_of(i);
    for (const std::size_t source : work.sources) {
      read = std::max(read, precisions[source]);
      bytes += bytes_of(source);
    }
    if (activation.is_layer_copy && read == precisions[i]) continue;

    Precision widest = std::max(read, precisions[i]);
    for (const std::size_t inner : work.inner) {
      if (precisions[inner] == Precision::Float) widest = Precision::Float;
    }
    const bool is_float = widest == Precision::Float;
    const Rates& rates = is_float && work.is_last ? kRatesOfLastFloats : rates_of(widest);
    const Rates& layer_rates = is_float ? rates : rates_of(read);
    const bool is_one_lookup = !work.inner.empty() && read == Precision::Int8 && !is_float;
    double cycles =
        work.macs * layer_rates.per_mac + work.layer_elements * layer_rates.per_layer_element;
    cycles += is_one_lookup ? work.elements * kPerLookup
                            : work.arithmetic_elements * rates.per_arithmetic_element +
                                  work.table_elements * rates.per_table_element;
    if (read == Precision::Int8 && widest == Precision::Int16)
      cycles += work.layer_elements * kPerConversion;
    if (activation.is_layer_copy) cycles += work.elements * kPerConversion;
    cost.cycles += cycles * work.runs;
    cost.weight_bytes += work.weights * rates.weight_bytes;
    cost.ram_bytes = std::max(cost.ram_bytes, bytes);
  }
  return cost;
}

double penalty(const Cost& cost, double noise, Outputs outputs) {
  const double error = std::sqrt(noise);
  const double excess = outputs == Outputs::Values ? std::max(error - kTolerableError, 0.0) : 0;
  return cost.logarithm() + kCostOfError * error + kCostOfExcess * excess;
}

bool repays(const Cost& before, double noise_before, const Cost& after, double noise_after) {
  const double least_db = kLeastDbForCost * (after.logarithm() - before.logarithm());
  return noise_after * std::pow(10, least_db / 10) <= noise_before;
}

double cycles_to_scale_channels(ir::Value tensor, bool is_at_table) {
  const Rates& rates = rates_of(is_at_table ? Precision::Int8 : Precision::Int16);
  return static_cast<double>(tensor.type().elements()) * rates.per_arithmetic_element;
}

double count_macs(ir::Value node) {
  const auto results = static_cast<double>(node.type().elements());
  if (node.is(aten::kBmm)) return results * static_cast<double>(node.operand(0).dim(2));
  if (!has_weights(node)) return 0;
  const ir::Value weights = node.operand(1);
  const std::int64_t taps = weights.type().elements() / weights.dim(0);
  return results * static_cast<double>(taps);
}

}  // namespace paddock::quantize
