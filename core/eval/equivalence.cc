#include "core/eval/equivalence.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/eval/elements.h"
#include "core/ir/control/blocks.h"
#include "core/ir/control/ops.h"
#include "core/support/error.h"

namespace paddock {
namespace {

using ir::Tensor;
using ir::Value;

// Most values are explained by the first two. The rest make a false alarm unlikely.
constexpr int kMostPerturbedRuns = 32;
// Calibrated arithmetic has no error bound. It is slightly off everywhere and far off at a few
// elements, whereas a wrong rewrite is far off at most of them.
constexpr double kExcusedError = 1.0 / 32;  // Of the largest code.
constexpr std::int64_t kOneExcusedIn = 10;

// A value of the later graph. An element is explained once the earlier graph has given one at
// least as large, and one at least as small.
class ObservedValue {
 public:
  explicit ObservedValue(Tensor value, bool is_unbounded = false) : value_(std::move(value)) {
    if (!is_unbounded) return;
    excused_ = value_.elements() / kOneExcusedIn;
    slack_ = static_cast<double>(highest(value_.dtype())) * kExcusedError;
  }

  const Tensor& value() const { return value_; }
  bool is_explained() const { return open_.size() <= excused_; }

  // Compares with the exact run. Where `undefined` is NaN, any element is right.
  void compare(const Tensor& exact, const Tensor* undefined = nullptr) {
    if (exact == value_) return;
    const std::vector<double> right = eval::elements_of<double>(exact);
    const std::vector<double> actual = eval::elements_of<double>(value_);
    for (std::int32_t i = 0; i < std::ssize(right); ++i) {
      if (right[i] == actual[i] || (std::isnan(right[i]) && std::isnan(actual[i]))) continue;
      if (std::abs(right[i] - actual[i]) <= slack_) continue;
      if (undefined == nullptr || !std::isnan(undefined->real_at(i)))
        open_.push_back({i, right[i] < actual[i], right[i]});
    }
  }

  void compare_perturbed(const Tensor& perturbed) {
    std::erase_if(open_, [&](const Open& element) {
      const double reached = perturbed.real_at(element.index);
      const double actual = value_.real_at(element.index);
      if (std::isnan(reached)) return !std::isnan(element.exact);
      return element.is_larger ? reached >= actual : reached <= actual;
    });
    if (open_.empty()) open_.shrink_to_fit();
  }

  std::string describe(std::string_view name) const {
    const Open& first = open_.front();
    return fmt::format("element {} of {} is {:.9g} after it and {:.9g} before", first.index, name,
                       value_.real_at(first.index), first.exact);
  }

 private:
  struct Open {
    std::int32_t index;
    bool is_larger;
    double exact;
  };

  Tensor value_;
  std::size_t excused_ = 0;
  double slack_ = 0;
  std::vector<Open> open_;
};

// The id of a node of the earlier graph, and the iteration of each loop that it depends on.
using Occurrence = std::pair<std::size_t, ir::Ints>;

// Follows a call of either graph through its loops, which keep their ids.
class Iterations {
 public:
  explicit Iterations(const ir::Values& earlier) : loops_(earlier) {
    for (const Value node : earlier) {
      if (node.is(control::kRepeat)) repeats_.emplace(node.operand(0).id(), node);
    }
  }

  void note(Value node, const Tensor& value) {
    if (node.is(control::kLoop)) numbers_[node.attributes().integer("id")] = value.int_at(0);
  }

  Occurrence of(Value earlier) {
    ir::Ints numbers;
    ir::Values loops(loops_.of(earlier).begin(), loops_.of(earlier).end());
    for (std::size_t i = 0; i < loops.size(); ++i) {
      numbers.push_back(numbers_[loops[i].attributes().integer("id")]);
      // What a loop carries also varies with the outer loops that only its body reads.
      for (const Value outer : loops_.of(repeats_.at(loops[i].id()))) {
        if (std::ranges::count(loops, outer) == 0) loops.push_back(outer);
      }
    }
    return {earlier.id(), std::move(numbers)};
  }

 private:
  control::OpenLoops loops_;
  std::map<std::size_t, Value> repeats_;  // By the id of their kLoop.
  std::map<std::int64_t, std::int64_t> numbers_;
};

struct ObservedNode {
  Value earlier;
  ObservedValue observed;
};

// What the later graph computed in one call.
struct CallTrace {
  std::map<Occurrence, ObservedNode> nodes;
  std::vector<ObservedValue> outputs;
};

// A NaN has no integer, so passes may choose any.
const Tensor* floats_made_integer(Value node, std::span<const Tensor> operands) {
  const bool converts = operands.size() == 1 && operands[0].shape() == node.shape() &&
                        is_float(operands[0].dtype()) && is_integer(node.dtype());
  return converts ? operands.data() : nullptr;
}

// A quantize node is named after the layer whose result it rounds.
std::string name_for(Value node) {
  const bool rounds_a_layer = node.type().quantization && is_float(node.operand(0).dtype()) &&
                              !node.operand(0).is(ir::kInput);
  const Value layer = rounds_a_layer ? node.operand(0) : node;
  return fmt::format("{} at {}", node.op().name, to_string(layer.origin()));
}

class EquivalenceCheck {
 public:
  EquivalenceCheck(const ir::Graph& before, const Guarantee& guarantee, const Calls& calls)
      : before_(before),
        guarantee_(guarantee),
        calls_(calls),
        evaluator_(before),
        iterations_(before.nodes()) {}

  void record_later_graph(const ir::Graph& after) {
    std::multimap<std::size_t, Value> earlier_nodes;
    std::vector<bool> is_unbounded(before_.size());
    CallTrace constants;
    for (const Value node : guarantee_.counterparts.empty() ? ir::Values{} : before_.nodes()) {
      const Value later = guarantee_.counterparts[node.id()];
      if (!later || node.operands().empty()) continue;
      earlier_nodes.emplace(later.id(), node);
      is_unbounded[node.id()] = guarantee_.allowed.is_unbounded(node);
      if (later.constant() != nullptr)
        constants.nodes.try_emplace({node.id(), {}}, node, ObservedValue(*later.constant()));
    }
    eval::Evaluator evaluator(after);
    for (const std::vector<Tensor>& inputs : calls_) {
      CallTrace& trace = traces_.emplace_back(constants);
      const auto record = [&](Value node, std::span<const Tensor>, const Tensor& value) {
        iterations_.note(node, value);
        for (auto [at, end] = earlier_nodes.equal_range(node.id()); at != end; ++at) {
          const Value earlier = at->second;
          trace.nodes.try_emplace(iterations_.of(earlier), earlier,
                                  ObservedValue(value, is_unbounded[earlier.id()]));
        }
      };
      for (Tensor& output : call(evaluator, after, inputs, record))
        trace.outputs.emplace_back(std::move(output));
    }
  }

  // With no perturbation, this is the exact run, which comes first.
  void run_earlier_graph(const eval::Perturbation* perturb) {
    eval::Evaluator evaluator = evaluator_;
    for (std::size_t index = 0; index < calls_.size(); ++index) {
      CallTrace& trace = traces_[index];
      const auto compare = [&](ObservedValue& observed, const Tensor& value,
                               const Tensor* undefined) {
        perturb != nullptr ? observed.compare_perturbed(value) : observed.compare(value, undefined);
      };
      const auto follow = [&](Value node, std::span<const Tensor> operands, Tensor& value) {
        iterations_.note(node, value);
        const auto found = trace.nodes.find(iterations_.of(node));
        ObservedValue* observed = found == trace.nodes.end() ? nullptr : &found->second.observed;
        if (perturb != nullptr && (observed == nullptr || !observed->is_explained()))
          (*perturb)(node, operands, value);
        if (observed == nullptr) return;
        compare(*observed, value, floats_made_integer(node, operands));
        value = observed->value();
      };
      const std::vector<Tensor> outputs = call(evaluator, before_, calls_[index], follow);
      for (std::size_t i = 0; i < outputs.size(); ++i)
        compare(trace.outputs.at(i), outputs[i], nullptr);
    }
  }

  std::optional<std::string> first_unexplained() const {
    for (const CallTrace& trace : traces_) {
      for (const auto& [occurrence, node] : trace.nodes) {
        if (!node.observed.is_explained()) return node.observed.describe(name_for(node.earlier));
      }
      for (std::size_t i = 0; i < trace.outputs.size(); ++i) {
        if (!trace.outputs[i].is_explained())
          return trace.outputs[i].describe(fmt::format("output_{}", i));
      }
    }
    return std::nullopt;
  }

 private:
  // Does whatever conversions this graph leaves to its caller.
  std::vector<Tensor> call(eval::Evaluator& evaluator, const ir::Graph& graph,
                           std::vector<Tensor> inputs,
                           const eval::Evaluator::Observer& observe) const {
    const Signature* signature = guarantee_.signature;
    for (std::size_t i = 0; signature != nullptr && i < signature->inputs.size(); ++i) {
      if (inputs[i].dtype() != graph.inputs()[i].value.dtype())
        inputs[i] = to_program_input(signature->inputs[i], inputs[i]);
    }
    std::vector<Tensor> outputs = evaluator.run(inputs, observe);
    for (std::size_t i = 0; signature != nullptr && i < signature->outputs.size(); ++i) {
      if (!is_float(outputs[i].dtype()))
        outputs[i] = from_program_output(signature->outputs[i], outputs[i]);
    }
    return outputs;
  }

  const ir::Graph& before_;
  const Guarantee& guarantee_;
  const Calls& calls_;
  eval::Evaluator evaluator_;
  Iterations iterations_;
  std::vector<CallTrace> traces_;
};

}  // namespace

std::optional<std::string> first_difference(const ir::Graph& before, const ir::Graph& after,
                                            const Guarantee& guarantee, const Calls& calls) {
  EquivalenceCheck check(before, guarantee, calls);
  check.record_later_graph(after);
  check.run_earlier_graph(nullptr);
  const bool may_differ = std::ranges::any_of(
      before.nodes(), [&](Value node) { return guarantee.allowed.affects(node); });
  for (int run = 0; may_differ && run < kMostPerturbedRuns && check.first_unexplained(); ++run) {
    const eval::Perturbation perturb(guarantee.allowed, run);
    try {
      check.run_earlier_graph(&perturb);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::BadInput) throw;  // An index has moved out of range.
    }
  }
  return check.first_unexplained();
}

}  // namespace paddock
