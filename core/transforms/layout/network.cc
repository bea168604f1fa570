#include "core/transforms/layout/network.h"

#include <optional>
#include <utility>

#include "core/ir/tosa/boundary_ops.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/layout/operators.h"

namespace paddock::layout {
namespace {

using ir::Value;

LoopNest copy_nest(Value value) { return {{Loop{}}, {{value.type().elements()}}}; }

// A conversion of an input runs outside the TOSA partition, so nothing may come between the two.
bool reads_port(Value node) {
  return boundary::is_conversion(node) && node.operand(0).is(ir::kInput);
}

class NetworkBuilder {
 public:
  explicit NetworkBuilder(Network& network)
      : network_(network), views_(network.graph.size()), inner_uses_(use_counts(network.graph)) {
    for (const Value result : network.graph.results()) --inner_uses_[result.id()];
  }

  void run(std::span<const Layout> fixed_layouts) {
    const ir::Graph& graph = network_.graph;
    for (const ir::Port& input : graph.inputs()) add_source(input.value, LoopNest::rigid(1));
    for (const ir::State& state : graph.states()) {
      const bool movable = is_movable(state.current.dtype()) && state.initial.elements() > 0;
      add_source(state.current, movable ? copy_nest(state.current) : LoopNest::rigid(1));
    }
    for (std::size_t index = graph.inputs().size(); const Layout& layout : fixed_layouts) {
      Step& state = network_.steps.at(index++);
      state.fixed_layout = state.links.front().layout = layout;
    }
    for (const Value node : graph.nodes()) add_node(node);
    for (std::size_t i = 0; i < graph.states().size(); ++i) {
      add_result(graph.inputs().size() + i, graph.states()[i].next);
    }
    for (const ir::Port& output : graph.outputs()) {
      add_result(add_step({}, LoopNest::rigid(1)), output.value);
    }
    for (Step& step : network_.steps) step.schedule = step.nest.natural();
  }

 private:
  void add_node(Value node) {
    if (node.is(ir::kInput)) return;
    View& view = views_[node.id()];
    if (node.is(ir::kConstant)) {
      add_source(node, LoopNest::rigid(1));
    } else if (node.is(tosa::kReshape)) {
      view = view_of(node.operand(0));
    } else if (node.is(tosa::kTranspose)) {
      view = transposed(view_of(node.operand(0)), node);
    } else if (reads_port(node) && !is_reordered(node.operand(0))) {
      view = write(writer_of(node.operand(0)), 0, node);
    } else if (follows_movement(node)) {
      view = view_of(node.operand(0));
      view.conversions.push_back(node);
    } else {
      const std::size_t step = add_step(node, loop_nest_of(node));
      std::size_t access = 0;
      for (const Value operand : node.operands()) connect(step, access++, view_of(operand));
      view = write(step, access, node);
    }
  }

  // A widening is cheapest after the transposes, once for each layout that its readers want. A
  // boundary conversion that only ports read has to come there.
  bool follows_movement(Value node) const {
    if (!tosa::is_elementwise(node) || node.operands().size() != 1) return false;
    const ir::Dtype from = node.operand(0).dtype();
    return is_movable(from) && (ir::size_of(from) < ir::size_of(node.dtype()) ||
                                (boundary::is_conversion(node) && inner_uses_[node.id()] == 0));
  }

  View transposed(View view, Value node) {
    const Layout own =
        Layout::of_transpose(node.operand(0).shape(), node.attributes().ints("perms"));
    if (own.is_natural()) return view;
    std::optional<Layout> order = view.order.then(own);
    if (!order || transposes_for(*order) > transposes_for(own)) {
      view = relayed(view, node.operand(0));
      order = own;
    }
    view.order = std::move(*order);
    view.transpose = node;
    return view;
  }

  std::size_t transposes_for(const Layout& order) const {
    return route({}, order, network_.max_rank).size();
  }

  // A view of the same value without transposes, by way of a new tensor.
  View relayed(View view, Value value) {
    const Value source = network_.tensors[view.tensor].value;
    ir::Values conversions = std::exchange(view.conversions, {});
    const std::size_t step = add_step({}, copy_nest(value));
    connect(step, 0, view);
    View result = write(step, 0, source);
    result.conversions = std::move(conversions);
    return result;
  }

  // Where an input feeds an output directly there may be no partition to hold a transpose, so both
  // keep their layouts.
  void add_result(std::size_t step, Value result) {
    if (result.is(ir::kInput) || reads_port(result)) {
      network_.steps[step].nest = network_.steps[writer_of(result)].nest = LoopNest::rigid(1);
    }
    // A copy, since a relay adds a step.
    const std::optional<Layout> fixed = network_.steps[step].fixed_layout;
    View view = view_of(result);
    if (fixed && !view.order.then(*fixed)) view = relayed(view, result);
    connect(step, 0, view);
    if (fixed) network_.steps[step].links.back().layout = view.order.then(*fixed).value();
  }

  bool is_reordered(Value port) const {
    return !network_.steps[writer_of(port)].fixed_layout.value_or(Layout()).is_natural();
  }

  void add_source(Value node, LoopNest nest) {
    views_[node.id()] = write(add_step(node, std::move(nest)), 0, node);
  }

  std::size_t add_step(Value node, LoopNest nest) {
    network_.steps.push_back({node, std::move(nest)});
    return network_.steps.size() - 1;
  }

  View write(std::size_t step, std::size_t access, Value value) {
    network_.tensors.push_back({value});
    View view{.tensor = network_.tensors.size() - 1};
    connect(step, access, view);
    return view;
  }

  void connect(std::size_t step, std::size_t access, const View& view) {
    std::vector<Link>& links = network_.steps[step].links;
    network_.tensors[view.tensor].ends.push_back({step, links.size()});
    links.push_back({view, access, view.order});
  }

  const View& view_of(Value value) const { return views_[value.id()]; }

  std::size_t writer_of(Value value) const {
    return network_.tensors[view_of(value).tensor].ends.front().step;
  }

  Network& network_;
  std::vector<View> views_;      // By id.
  std::vector<int> inner_uses_;  // By id: uses other than as a result.
};

}  // namespace

Network::Network(const ir::Graph& graph, std::int64_t max_rank,
                 std::span<const Layout> fixed_layouts)
    : graph(graph), max_rank(max_rank) {
  NetworkBuilder(*this).run(fixed_layouts);
}

std::vector<Layout> Network::state_layouts() const {
  std::vector<Layout> layouts;
  for (const Step& step : std::span(steps).subspan(graph.inputs().size(), graph.states().size()))
    layouts.push_back(step.links.front().layout);
  return layouts;
}

}  // namespace paddock::layout
