#include "core/ir/control/build.h"

#include "core/ir/aten/build.h"
#include "core/support/error.h"

namespace paddock::control {
namespace {

using ir::Dtype;

Value as_condition(Value x) { return aten::view(aten::cast(x, Dtype::Bool), {1}); }

Value unquantized(Value x) { return aten::retype(x, {}); }

Value read_slot(Value owner, std::size_t slot, const ir::Type& type) {
  return aten::retype(result(owner, slot, type), type);
}

void require_alike(const Values& these, const Values& those, std::string_view difference) {
  if (these.size() != those.size())
    throw bad_input("{}: {} values and {}", difference, these.size(), those.size());
  for (std::size_t i = 0; i < these.size(); ++i) {
    const ir::Type& a = these[i].type();
    const ir::Type& b = those[i].type();
    if (a == b) continue;
    const std::string what = to_string(a) == to_string(b)
                                 ? "two scales"
                                 : fmt::format("{} and {}", to_string(a), to_string(b));
    throw unsupported("{}: value {} has {}", difference, i, what)
        .remedy("Memory is planned ahead, so give it one shape, dtype and scale throughout.");
  }
}

ir::Type stacked(ir::Type type, std::int64_t count) {
  ensure(!type.quantization || !type.quantization->axis, "a loop collects scales by channel");
  type.shape.insert(type.shape.begin(), count);
  return type;
}

Values unroll(const Scan& scan, Values carried, const Values& sequences, const ScanBody& body) {
  std::vector<Values> collected;
  for (std::int64_t count = 0; count < scan.steps; ++count) {
    const std::int64_t step = scan.backwards ? scan.steps - 1 - count : count;
    Values items;
    for (const Value sequence : sequences) items.push_back(aten::select(sequence, scan.axis, step));
    Iteration made = body(carried, items);
    carried = std::move(made.next);
    if (count == 0) collected.resize(made.collected.size(), Values(scan.steps));
    for (std::size_t i = 0; i < collected.size(); ++i) collected[i][step] = made.collected[i];
  }
  for (Values& parts : collected) carried.push_back(aten::stack(std::move(parts), scan.axis));
  return carried;
}

}  // namespace

Values branch(Value condition, const Values& if_true, const Values& if_false) {
  if (const ir::Tensor* known = condition.constant())
    return known->real_at(0) != 0 ? if_true : if_false;
  require_alike(if_true, if_false, "the sides of a branch differ");
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < if_true.size(); ++i) {
    if (if_true[i] != if_false[i] && if_true[i].type().elements() > 0) differing.push_back(i);
  }
  Values operands{as_condition(condition)};
  for (const Values* side : {&if_true, &if_false}) {
    for (const std::size_t i : differing) operands.push_back(unquantized((*side)[i]));
  }
  const Value owner = condition.graph().add(kBranch, std::move(operands));
  Values results = if_true;
  for (std::size_t slot = 0; const std::size_t i : differing)
    results[i] = read_slot(owner, slot++, if_true[i].type());
  return results;
}

Values loop(Value limit, Value enter, const Values& initial, const LoopBody& body) {
  ir::Graph& graph = limit.graph();
  const ir::Tensor* count = enter ? nullptr : limit.constant();
  limit = aten::view(aten::cast(limit, Dtype::Int32), {1});
  Values operands{enter ? aten::where(as_condition(enter), limit, 0) : limit};
  for (const Value value : initial) operands.push_back(unquantized(value));
  // Without an id, loops that begin alike would be merged.
  const Value start =
      graph.add(kLoop, std::move(operands), {{"id", static_cast<std::int64_t>(graph.size())}});

  Values carried;
  for (const Value value : initial)
    carried.push_back(read_slot(start, carried.size(), value.type()));
  const auto [next, collected, again] = body(start, carried);
  require_alike(initial, next, "an iteration changes what the loop carries");
  if (!collected.empty() && (count == nullptr || again)) {
    throw unsupported("the loop collects a result whose length depends on the data")
        .remedy("Give it a fixed number of iterations, or carry a tensor and write into that.");
  }

  operands = {start, again ? as_condition(again) : aten::full(graph, Dtype::Bool, {1}, 1)};
  for (const Values* values : {&next, &collected}) {
    for (const Value value : *values) operands.push_back(unquantized(value));
  }
  const Value end = graph.add(kRepeat, std::move(operands), {{"carried", std::ssize(initial)}});
  Values results;
  for (const Value value : initial) results.push_back(read_slot(end, results.size(), value.type()));
  for (const Value value : collected)
    results.push_back(read_slot(end, results.size(), stacked(value.type(), count->int_at(0))));
  return results;
}

Values scan(const Scan& scan, const Values& initial, const Values& sequences,
            const ScanBody& body) {
  if (scan.steps <= 0) throw unsupported("a sequence has no steps");
  if (scan.steps <= scan.most_unrolled) return unroll(scan, initial, sequences, body);

  const auto iterate = [&](Value number, const Values& carried) {
    const Value step =
        scan.backwards ? aten::operator-(static_cast<double>(scan.steps - 1), number) : number;
    Values items;
    for (const Value sequence : sequences) {
      const Value rows = aten::movedim(sequence, scan.axis, 0);
      items.push_back(aten::squeeze(aten::index_select(rows, 0, step), {0}));
    }
    return body(carried, items);
  };
  ir::Graph& graph = (sequences.empty() ? initial : sequences).at(0).graph();
  const Value steps = aten::scalar(graph, Dtype::Int32, static_cast<double>(scan.steps));
  Values results = loop(steps, {}, initial, iterate);
  for (Value& rows : std::span(results).subspan(initial.size()))
    rows = aten::movedim(scan.backwards ? aten::flip(rows, 0) : rows, 0, scan.axis);
  return results;
}

}  // namespace paddock::control
