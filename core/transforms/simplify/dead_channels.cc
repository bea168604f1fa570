// Training leaves many networks with filters that are all zero, or that never pass their ReLU.
//
// Interval analysis finds the constant channels, going forwards. Channels that operators link, such
// as the two sides of a residual sum, form a group that stays or goes as one. Liveness then runs
// backwards from the results: a filter that stays needs each channel for which it has a weight,
// unless that product is the same at every pixel and can join its bias. It is not where a constant
// other than the zero point meets padding.
#include "core/transforms/simplify/dead_channels.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <boost/pending/disjoint_sets.hpp>

#include "core/ir/rewrite.h"
#include "core/ir/tosa/ops.h"
#include "core/transforms/simplify/channel_bounds.h"
#include "core/transforms/simplify/channels.h"

namespace paddock {
namespace {

using namespace channels;
using ir::Ints;
using ir::Value;

// A convolution, with what is known of its input.
struct Layer {
  Layer(Value node, Filters filters, const Bounds& bounds)
      : node(node), filters(std::move(filters)), input(bounds.of(node.operand(0))) {}

  std::int64_t product(const Filters::Tap& tap) const {
    return (input[tap.channel].min - filters.input_zero_point()) * tap.weight;
  }

  bool is_constant(const Filters::Tap& tap) const {
    return input[tap.channel].is_constant() && (!tap.meets_padding || product(tap) == 0);
  }

  // Whether the bias has room for any of the constant products.
  bool can_fold(std::int64_t filter) const {
    std::int64_t most = std::abs(filters.bias(filter));
    filters.for_each_tap(filter, [&](const Filters::Tap& tap) {
      if (is_constant(tap)) most += std::abs(product(tap));
    });
    return most <= ir::highest(node.dtype());
  }

  Value node;
  Filters filters;
  Intervals input;
};

// Which channels must stay. Each channel of a value that the bounds follow has a slot.
class Liveness {
 public:
  Liveness(const ir::Graph& graph, const Bounds& bounds)
      : bounds_(bounds), first_slot_(graph.size()) {
    const ir::Values nodes = graph.nodes();
    std::size_t slots = 0;
    for (const Value node : nodes) {
      first_slot_[node.id()] = slots;
      if (bounds.follows(node)) slots += node.dim(-1);
    }
    groups_ = Groups(slots);
    is_live_.resize(slots);
    for (const Value node : nodes) link_to_operands(node);
    for (const Value node : nodes) list_filters(node);
    std::ranges::sort(filters_, {}, &Filter::group);

    for (const Value result : graph.results()) keep_all(result);
    for (const Value node : nodes) keep_what_is_fixed(node);
    // A tensor cannot be empty.
    for (const Value node : std::views::reverse(nodes)) {
      if (bounds.follows(node) && kept(node).empty()) keep(node, 0);
    }
  }

  // In order.
  Ints kept(Value value) {
    Ints channels;
    for (std::int64_t channel = 0; channel < value.dim(-1); ++channel) {
      if (!bounds_.follows(value) || is_live_[group_of(value, channel)])
        channels.push_back(channel);
    }
    return channels;
  }

 private:
  using Groups = boost::disjoint_sets_with_storage<>;

  struct Filter {
    std::size_t group = 0;
    std::size_t layer = 0;
    std::int64_t index = 0;
  };

  std::size_t group_of(Value value, std::int64_t channel) {
    return groups_.find_set(first_slot_[value.id()] + channel);
  }

  bool is_linked(Value node) const { return bounds_.follows(node) && keeps_apart(node); }

  void link_to_operands(Value node) {
    if (!is_linked(node)) return;
    for (std::size_t index = 0; index < node.operands().size(); ++index) {
      const Value operand = node.operand(index);
      if (!bounds_.follows(operand)) continue;
      for (const Link link : links(node, index)) {
        groups_.union_set(group_of(operand, link.operand), group_of(node, link.result));
      }
    }
  }

  void list_filters(Value node) {
    std::optional<Filters> filters = Filters::of(node);
    if (!filters || is_linked(node) || !bounds_.follows(node.operand(0))) return;
    for (std::int64_t index = 0; index < node.dim(-1); ++index) {
      filters_.push_back({group_of(node, index), layers_.size(), index});
    }
    layers_.emplace_back(node, *std::move(filters), bounds_);
  }

  // Other operators need all of their operands, and give all of their results.
  void keep_what_is_fixed(Value node) {
    if (!bounds_.follows(node)) {
      for (const Value operand : node.operands()) keep_all(operand);
    }
    if (!is_linked(node)) return;
    for (std::size_t index = 0; index < node.operands().size(); ++index) {
      const Value operand = node.operand(index);
      const bool can_be_cut = operand.constant() != nullptr && node.op().elementwise;
      if (bounds_.follows(operand) || can_be_cut) continue;
      for (const Link link : links(node, index)) keep(node, link.result);
    }
  }

  void keep_all(Value value) {
    if (!bounds_.follows(value)) return;
    for (std::int64_t channel = 0; channel < value.dim(-1); ++channel) keep(value, channel);
  }

  void keep(Value value, std::int64_t channel) {
    std::vector<std::size_t> pending;
    const auto mark = [&](Value owner, std::int64_t index) {
      const std::size_t group = group_of(owner, index);
      if (!is_live_[group]) pending.push_back(group);
      is_live_[group] = true;
    };
    mark(value, channel);
    while (!pending.empty()) {
      const auto live = std::ranges::equal_range(filters_, pending.back(), {}, &Filter::group);
      pending.pop_back();
      for (const Filter& filter : live) {
        const Layer& layer = layers_[filter.layer];
        const bool can_fold = layer.can_fold(filter.index);
        std::vector<char> is_read(layer.input.size());
        layer.filters.for_each_tap(filter.index, [&](const Filters::Tap& tap) {
          if (!can_fold || !layer.is_constant(tap)) is_read[tap.channel] = 1;
        });
        for (std::int64_t index = 0; index < std::ssize(is_read); ++index) {
          if (is_read[index] != 0) mark(layer.node.operand(0), index);
        }
      }
    }
  }

  const Bounds& bounds_;
  std::vector<std::size_t> first_slot_;  // By id.
  Groups groups_;
  std::vector<bool> is_live_;  // By the slot that stands for a group.
  std::vector<Layer> layers_;  // Those that mix channels.
  std::vector<Filter> filters_;
};

Ints selected(const Ints& values, const Ints& indices) {
  Ints result;
  for (const std::int64_t index : indices) result.push_back(values[index]);
  return result;
}

ir::Tensor selected(const ir::Tensor& tensor, std::int64_t axis, const Ints& indices) {
  ir::Shape shape = tensor.shape();
  const std::int64_t count = std::exchange(shape[axis], std::ssize(indices));
  if (count == shape[axis]) return tensor;
  const std::int64_t size = ir::contiguous_strides(shape)[axis] * ir::size_of(tensor.dtype());
  Bytes bytes;
  for (ByteView rest = tensor.bytes(); !rest.empty(); rest = rest.subspan(count * size)) {
    for (const std::int64_t index : indices) {
      const ByteView part = rest.subspan(index * size, size);
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
  }
  return {tensor.dtype(), std::move(shape), std::move(bytes)};
}

Value narrowed_layer(const Layer& layer, Value x, const Ints& inputs, const Ints& filters) {
  ir::Tensor weights = *layer.node.operand(1).constant();
  weights = layer.node.is(tosa::kDepthwiseConv2d)
                ? selected(weights, 2, inputs)
                : selected(selected(weights, 0, filters), 3, inputs);
  std::vector<bool> stays(layer.input.size());
  for (const std::int64_t channel : inputs) stays[channel] = true;
  Ints biases;
  for (const std::int64_t filter : filters) {
    std::int64_t& bias = biases.emplace_back(layer.filters.bias(filter));
    layer.filters.for_each_tap(filter, [&](const Filters::Tap& tap) {
      if (!stays[tap.channel]) bias += layer.product(tap);
    });
  }
  ir::Graph& graph = x.graph();
  const ir::Tensor bias = ir::Tensor::from_ints(layer.node.dtype(), {std::ssize(biases)}, biases);
  return graph.add_like(layer.node, {x, graph.constant(std::move(weights)), graph.constant(bias)});
}

// Of an operator that keeps channels apart. `inputs` are the channels that its first operand keeps.
ir::Attributes narrowed_attributes(Value node, const Ints& inputs, const Ints& results) {
  const ir::Attributes& attributes = node.attributes();
  const auto count_below = [](const Ints& channels, std::int64_t end) -> std::int64_t {
    return std::ranges::lower_bound(channels, end) - channels.begin();
  };
  ir::Shape shape = node.shape();
  shape.back() = std::ssize(results);
  if (node.is(tosa::kReshape)) return attributes.with("shape", shape);
  if (node.is(tosa::kSlice)) {
    Ints start = attributes.ints("start");
    start.back() = count_below(inputs, start.back());
    return attributes.with("start", start).with("size", shape);
  }
  if (node.is(tosa::kPad)) {
    Ints padding = attributes.ints("padding");
    std::int64_t& before = padding.end()[-2];
    before = count_below(results, before);
    padding.back() = shape.back() - before - std::ssize(inputs);
    return attributes.with("padding", padding);
  }
  if (!node.is(tosa::kRescale) || tosa::is_elementwise(node)) return attributes;
  return attributes.with("multiplier", selected(attributes.ints("multiplier"), results))
      .with("shift", selected(attributes.ints("shift"), results));
}

}  // namespace

ir::Graph remove_dead_channels(const ir::Graph& graph) {
  const Bounds bounds(graph);
  Liveness liveness(graph, bounds);
  return ir::rebuild(graph, [&](ir::Graph& target, Value node, ir::Values operands) {
    if (!bounds.follows(node)) return target.add_like(node, std::move(operands));
    const Ints inputs = liveness.kept(node.operand(0));
    const Ints results = liveness.kept(node);
    if (std::ssize(inputs) == node.operand(0).dim(-1) && std::ssize(results) == node.dim(-1)) {
      return target.add_like(node, std::move(operands));
    }
    if (std::optional<Filters> filters = Filters::of(node)) {
      return narrowed_layer({node, *std::move(filters), bounds}, operands[0], inputs, results);
    }
    for (Value& operand : operands) {
      if (node.op().elementwise && operand.constant() != nullptr && operand.dim(-1) > 1) {
        operand = target.constant(selected(*operand.constant(), operand.rank() - 1, results));
      }
    }
    return target.add(node.op(), std::move(operands), narrowed_attributes(node, inputs, results));
  });
}

}  // namespace paddock
