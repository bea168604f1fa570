#include "core/frontends/onnx/subgraphs.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "core/frontends/onnx/lengths.h"
#include "core/support/error.h"
#include "core/transforms/decompose/formulas.h"

namespace paddock::onnx {
namespace {

using Bindings = std::vector<Binding>;

// Of a loop that can only be unrolled.
constexpr std::int64_t kMostIterations = 4096;

const GraphDef& graph_attribute(Node& n, std::string_view name) {
  const auto* graph = std::get_if<std::shared_ptr<const GraphDef>>(&n.attribute(name));
  ensure(graph != nullptr, "{} is no graph", name);
  return **graph;
}

bool has_unknown(std::span<const Binding> bindings) {
  return std::ranges::any_of(
      bindings, [](const Binding& binding) { return std::holds_alternative<Unknown>(binding); });
}

const Operand& handed_on(const Binding& binding) {
  if (const auto* unusable = std::get_if<Unusable>(&binding))
    throw unsupported("{}", unusable->reason);
  const auto* operand = std::get_if<Operand>(&binding);
  if (operand == nullptr) {
    throw unsupported("it hands on a sequence that depends on the data")
        .remedy("Join the sequence into a tensor inside the subgraph.");
  }
  if (operand->is_saturated) throw unsupported("it hands on an int64 that is beyond int32");
  if (operand->length) throw mixes_entries();
  return *operand;
}

// An element type has one form in a slot, whichever operators made the value.
Values slot_values(std::span<const Binding> bindings) {
  Values values;
  for (const Binding& binding : bindings) {
    const Operand& operand = handed_on(binding);
    values.push_back(coding_of(operand.element) ? retype(operand.codes(), {}) : operand.numbers());
  }
  return values;
}

Bindings with_values(std::span<const Binding> like, std::span<const Value> values) {
  Bindings bindings;
  for (std::size_t i = 0; i < like.size(); ++i)
    bindings.emplace_back(Operand{values[i], handed_on(like[i]).element});
  return bindings;
}

Bindings import_if(Node& n, const Subgraphs& subgraphs) {
  const std::array graphs{&graph_attribute(n, "then_branch"), &graph_attribute(n, "else_branch")};
  const Value condition = n.input(0);
  std::optional<bool> known = known_condition(condition);
  if (!known && n.settings().is_alike_in_all_calls(condition)) known = n.known_real(0) != 0;
  if (known) return subgraphs.run(*graphs[*known ? 0 : 1], {});

  std::array<Bindings, 2> sides;
  for (const std::size_t side : {0, 1})
    n.flow().side(condition, side == 0, [&] { sides[side] = subgraphs.run(*graphs[side], {}); });
  if (has_unknown(sides[0]) || has_unknown(sides[1])) return {};
  if (sides[0].size() == 1 && sides[1].size() == 1) {
    if (const auto padded = padded_or_empty(condition, sides[0][0], sides[1][0])) return {*padded};
  }
  return with_values(sides[0],
                     n.flow().branch(condition, slot_values(sides[0]), slot_values(sides[1])));
}

// Whether a body gives an input back as it is, as it does with weights.
bool passes_through(const GraphDef& body, const std::string& input, std::string output) {
  for (const NodeDef& node : std::views::reverse(body.nodes)) {
    if (node.op == "Identity" && node.outputs == Texts{output} && node.inputs.size() == 1)
      output = node.inputs[0];
  }
  return output == input;
}

// Its inputs are (limit, condition, carried...). The body takes (number, condition, carried...),
// and gives (condition, carried..., scan outputs...).
class LoopNode {
 public:
  LoopNode(Node& n, const Subgraphs& subgraphs)
      : n_(n), subgraphs_(subgraphs), body_(graph_attribute(n, "body")) {
    for (std::size_t i = 2; i < n.input_count(); ++i) initial_.push_back(n.binding(i));
    ensure(body_.inputs.size() == initial_.size() + 2 && body_.outputs.size() > initial_.size(),
           "the body does not suit the node's inputs");
    // Its results have shapes only if the iterations are counted.
    const bool must_count = body_.outputs.size() > initial_.size() + 1;
    limit_ = bound(0, must_count);
    enter_ = bound(1, must_count);
  }

  // A body may need constants where a loop has none: to grow a tensor, or to index a sequence.
  Bindings import() {
    const Refusals before = subgraphs_.refusals;
    std::optional<Error> error;
    try {
      if (Bindings results = as_loop(); !results.empty()) return results;
    } catch (Error& refusal) {
      if (refusal.kind() != ErrorKind::Unsupported) throw;
      error = std::move(refusal);
    }
    Refusals of_loop = std::exchange(subgraphs_.refusals, before);
    if (std::optional<Bindings> results = unrolled()) return *std::move(results);
    subgraphs_.refusals = std::move(of_loop);
    if (error) throw Error(*std::move(error));
    return {};
  }

 private:
  Value bound(std::size_t input, bool must_be_known) {
    if (!n_.has(input)) return {};
    const Value x = n_.operand(input).numbers();
    return must_be_known && n_.settings().can_fix(x, true) ? n_.graph().constant(n_.known(input))
                                                           : x;
  }

  Bindings run_body(Value number, const Bindings& carried) {
    const Operand holds{scalar(n_.graph(), Dtype::Bool, 1), Element::Bool};
    Bindings inputs{Operand{view(number, {}), Element::Int64}, holds};
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    return subgraphs_.run(body_, std::move(inputs));
  }

  Bindings as_loop() {
    std::vector<std::size_t> changing;
    Bindings handed;  // Those that change, and then the scan outputs.
    for (std::size_t i = 0; i < initial_.size(); ++i) {
      if (passes_through(body_, body_.inputs[i + 2].name, body_.outputs[i + 1].name)) continue;
      changing.push_back(i);
      handed.push_back(initial_[i]);
    }
    const auto with_changes = [&](std::span<const Value> values) {
      const Bindings changes = with_values(handed, values);
      Bindings all = initial_;
      for (std::size_t i = 0; i < changing.size(); ++i) all[changing[i]] = changes[i];
      all.insert(all.end(), changes.begin() + std::ssize(changing), changes.end());
      return all;
    };
    const auto iterate = [&](Value number,
                             const Values& carried) -> std::optional<control::Iteration> {
      const Bindings outputs = run_body(number, with_changes(carried));
      if (has_unknown(outputs)) return std::nullopt;
      Bindings next;
      for (const std::size_t i : changing) next.push_back(outputs[i + 1]);
      const auto rows = std::span(outputs).subspan(initial_.size() + 1);
      handed.insert(handed.end(), rows.begin(), rows.end());
      return control::Iteration{slot_values(next), slot_values(rows), again(outputs)};
    };
    const std::optional<Values> results =
        n_.flow().loop(limit_, enter_, slot_values(handed), iterate);
    return results ? with_changes(*results) : Bindings{};
  }

  // ONNX says to ignore it if the node has no condition, but ONNX Runtime does not.
  static Value again(const Bindings& outputs) { return handed_on(outputs[0]).numbers(); }

  // Nothing if the data decide when it ends, or if it is too long.
  std::optional<Bindings> unrolled() {
    if (limit_ && n_.settings().is_alike_in_all_calls(limit_)) limit_ = bound(0, true);
    const std::optional<Ints> limit = limit_ ? known_ints(limit_) : Ints{control::kNoLimit};
    if (!limit || limit->size() != 1) return std::nullopt;
    Bindings carried = initial_;
    std::vector<Values> rows(body_.outputs.size() - 1 - initial_.size());
    Bindings last_rows;
    std::optional<bool> goes_on = enter_ ? known_condition(enter_) : true;
    for (std::int64_t number = 0; number < limit->front() && goes_on.value_or(true); ++number) {
      if (!goes_on || number == kMostIterations) return std::nullopt;
      const Bindings outputs =
          run_body(scalar(n_.graph(), Dtype::Int32, static_cast<double>(number)), carried);
      if (has_unknown(outputs)) return Bindings{};
      goes_on = known_condition(again(outputs));
      const auto split = outputs.begin() + 1 + std::ssize(carried);
      carried.assign(outputs.begin() + 1, split);
      last_rows.assign(split, outputs.end());
      for (std::size_t i = 0; const Value row : slot_values(last_rows)) rows[i++].push_back(row);
    }
    for (std::size_t i = 0; i < last_rows.size(); ++i)
      carried.emplace_back(Operand{stack(rows[i], 0), handed_on(last_rows[i]).element});
    return carried;
  }

  Node& n_;
  const Subgraphs& subgraphs_;
  const GraphDef& body_;
  Bindings initial_;
  Value limit_;
  Value enter_;
};

// An attribute with a number for each scan input or output, which is 0 by default.
Ints for_each_scanned(Node& n, std::string_view name, std::size_t count) {
  const Ints values = n.has_attribute(name) ? n.ints(name) : Ints(count);
  ensure(values.size() == count, "{} needs {} values", name, count);
  return values;
}

// The inputs are (carried..., sequences...). The body gives (carried..., scan outputs...).
Bindings scan_over(Node& n, const Subgraphs& subgraphs, const Bindings& inputs) {
  const GraphDef& body = graph_attribute(n, "body");
  const std::int64_t scanned = n.integer("num_scan_inputs");
  const std::int64_t states = std::ssize(inputs) - scanned;
  ensure(scanned > 0 && states >= 0 && states <= std::ssize(body.outputs),
         "the body does not suit the node's inputs");
  const auto initial = std::span(inputs).first(states);
  const auto sequences = std::span(inputs).subspan(states);
  const Ints axes = for_each_scanned(n, "scan_input_axes", scanned);
  const Ints backwards =
      for_each_scanned(n, n.opset() < 9 ? "directions" : "scan_input_directions", scanned);
  Values rows = slot_values(sequences);
  for (std::int64_t i = 0; i < scanned; ++i) {
    rows[i] = movedim(rows[i], axes[i], 0);
    ensure(rows[i].dim(0) == rows[0].dim(0), "the sequences have different lengths");
  }

  const auto steps = static_cast<double>(rows[0].dim(0));
  Bindings outputs;
  const auto iterate = [&](Value number, Values values) -> std::optional<control::Iteration> {
    for (std::int64_t i = 0; i < scanned; ++i) {
      const Value step = backwards[i] != 0 ? steps - 1 - number : number;
      values.push_back(squeeze(index_select(rows[i], 0, step), {0}));
    }
    outputs = subgraphs.run(body, with_values(inputs, values));
    if (has_unknown(outputs)) return std::nullopt;
    return control::Iteration{slot_values(std::span(outputs).first(states)),
                              slot_values(std::span(outputs).subspan(states))};
  };
  const Ints output_axes = for_each_scanned(n, "scan_output_axes", body.outputs.size() - states);
  const Ints prepends = for_each_scanned(n, "scan_output_directions", output_axes.size());
  std::optional<Values> results =
      n.flow().loop(scalar(n.graph(), Dtype::Int32, steps), {}, slot_values(initial), iterate);
  if (!results) return {};
  for (std::size_t i = 0; i < output_axes.size(); ++i) {
    Value& result = (*results)[states + i];
    result = movedim(prepends[i] != 0 ? flip(result, 0) : result, 0, output_axes[i]);
  }
  return with_values(outputs, *results);
}

// In opset 8, the first input gives lengths, and all others have an axis of batches.
Bindings import_scan(Node& n, const Subgraphs& subgraphs) {
  const bool has_batches = n.opset() < 9;
  Bindings inputs;
  for (std::size_t i = has_batches ? 1 : 0; i < n.input_count(); ++i)
    inputs.emplace_back(n.operand(i));
  if (!has_batches) return scan_over(n, subgraphs, inputs);

  for (Binding& input : inputs) {
    Value& x = std::get<Operand>(input).value;
    if (n.has(0) || x.dim(0) != 1) {
      throw unsupported("in opset 8 it takes a batch of one, without lengths")
          .remedy("Export the model for a newer opset.");
    }
    x = squeeze(retype(x, {}), {0});
  }
  Bindings results = scan_over(n, subgraphs, inputs);
  for (Binding& result : results) {
    Value& x = std::get<Operand>(result).value;
    x = unsqueeze(x, 0);
  }
  return results;
}

}  // namespace

bool takes_subgraphs(std::string_view op) { return op == "If" || op == "Loop" || op == "Scan"; }

std::vector<Binding> import_with_subgraphs(Node& node, const Subgraphs& subgraphs) {
  Bindings results;
  if (node.op() == "If") results = import_if(node, subgraphs);
  if (node.op() == "Loop") results = LoopNode(node, subgraphs).import();
  if (node.op() == "Scan") results = import_scan(node, subgraphs);
  node.require_all_read();
  return results;
}

}  // namespace paddock::onnx
