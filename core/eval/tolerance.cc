#include "core/eval/tolerance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/eval/decisive.h"
#include "core/eval/elements.h"
#include "core/eval/rounding.h"
#include "core/ir/custom/dynamic.h"
#include "core/support/error.h"
#include "core/support/parallel.h"

namespace paddock {
namespace {

using ir::Tensor;

constexpr int kPerturbedRuns = 16;
// A tie among many has many outcomes, and each must have its turn.
constexpr int kPerturbedRunsOfATie = 128;
// The largest deviation of a few runs may be a small one by chance.
constexpr float kFloatMargin = 2;

bool are_same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

Calls outputs_of(eval::Evaluator evaluator, const Calls& inputs,
                 const eval::Evaluator::Observer& observe) {
  Calls outputs;
  for (const std::vector<Tensor>& call : inputs) outputs.push_back(evaluator.run(call, observe));
  return outputs;
}

// The largest deviation of each element so far.
class Deviations {
 public:
  explicit Deviations(Calls exact) : exact_(std::move(exact)), largest_(exact_) {
    for (std::vector<Tensor>& call : largest_) {
      for (Tensor& output : call) output = Tensor::filled(ir::Dtype::Float32, output.shape(), 0);
    }
  }

  void add(const Calls& perturbed) {
    for (std::size_t call = 0; call < perturbed.size(); ++call) {
      for (std::size_t i = 0; i < perturbed[call].size(); ++i)
        add(exact_[call][i], perturbed[call][i], largest_[call][i]);
    }
  }

  bool has_seen_a_tie() const { return has_seen_a_tie_; }
  const Calls& tolerances() const { return largest_; }

 private:
  void add(const Tensor& exact, const Tensor& perturbed, Tensor& largest) {
    if (exact == perturbed) return;
    has_seen_a_tie_ |= !is_float(exact.dtype());
    const double margin = is_float(exact.dtype()) ? kFloatMargin : 1;
    const std::vector<double> right = eval::elements_of<double>(exact);
    const std::vector<double> reached = eval::elements_of<double>(perturbed);
    std::vector<float> bounds = eval::elements_of<float>(largest);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (are_same(right[i], reached[i])) continue;
      const auto deviation = static_cast<float>(margin * std::abs(reached[i] - right[i]));
      bounds[i] = std::isnan(deviation) ? INFINITY : std::max(bounds[i], deviation);
    }
    largest = eval::tensor_of(ir::Dtype::Float32, largest.shape(), bounds);
  }

  Calls exact_;
  Calls largest_;
  bool has_seen_a_tie_ = false;
};

std::optional<std::int64_t> first_different_element(const Tensor& expected, const Tensor& actual,
                                                    const Tensor* tolerances) {
  if (expected == actual) return std::nullopt;
  // Helium takes subnormal floats for zero.
  const double least = is_float(expected.dtype()) ? std::numeric_limits<float>::min() : 0;
  for (std::int64_t i = 0; i < expected.elements(); ++i) {
    const double tolerance =
        tolerances != nullptr ? std::max(tolerances->real_at(i), least) : least;
    const double host = expected.real_at(i);
    const double target = actual.real_at(i);
    if (!are_same(host, target) && !std::isinf(tolerance) &&
        !(std::abs(host - target) <= tolerance))
      return i;
  }
  return std::nullopt;
}

}  // namespace

Calls tolerances_for(const ir::Graph& graph, Runtime runtime, const Calls& inputs) {
  eval::AllowedDifferences allowed{.reorders_sums = true, .approximates_functions = true};
  if (runtime == Runtime::Paddock) allowed.on_reference_kernels = eval::decisive_values(graph);
  if (std::ranges::none_of(graph.nodes(), [&](ir::Value node) { return allowed.affects(node); }))
    return {};

  const eval::Evaluator evaluator(graph);
  Deviations deviations(outputs_of(evaluator, inputs, {}));
  const auto add_runs = [&](int first, int end) {
    const auto run = [&](std::size_t i) -> Calls {
      try {
        return outputs_of(evaluator, inputs,
                          eval::Perturbation(allowed, first + static_cast<int>(i)));
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::BadInput) throw;
        return {};  // An index has moved out of range.
      }
    };
    constexpr int kCopies = 4;  // Of a tensor, while its errors are worked out.
    parallel_map(
        end - first, run, [&](std::size_t, const Calls& outputs) { deviations.add(outputs); },
        thread_count(kCopies * evaluator.peak_bytes()));
  };
  add_runs(0, kPerturbedRuns);
  const auto hides_ties = [](ir::Value node) { return node.is(custom::kFakeQuantize); };
  if (deviations.has_seen_a_tie() || std::ranges::any_of(graph.nodes(), hides_ties))
    add_runs(kPerturbedRuns, kPerturbedRunsOfATie);
  return deviations.tolerances();
}

std::optional<std::string> first_difference(const Calls& expected, const Calls& actual,
                                            const Calls& tolerances) {
  if (expected.size() != actual.size())
    return fmt::format("{} calls instead of {}", actual.size(), expected.size());
  for (std::size_t call = 0; call < expected.size(); ++call) {
    if (!std::ranges::equal(expected[call], actual[call], {}, &Tensor::type, &Tensor::type))
      return fmt::format("call {} has other outputs", call);
    for (std::size_t i = 0; i < expected[call].size(); ++i) {
      const Tensor& host = expected[call][i];
      const Tensor& target = actual[call][i];
      const Tensor* allowed = tolerances.empty() ? nullptr : &tolerances.at(call).at(i);
      const std::optional<std::int64_t> at = first_different_element(host, target, allowed);
      if (!at) continue;
      std::string text = fmt::format(
          "element {} of output_{} in call {} is {:.9g} on the target and {:.9g} on the host", *at,
          i, call, target.real_at(*at), host.real_at(*at));
      if (allowed != nullptr)
        text += fmt::format(", where rounding explains {:.2g}", allowed->real_at(*at));
      return text;
    }
  }
  return std::nullopt;
}

}  // namespace paddock
