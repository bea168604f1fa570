#include "core/memory/split/stage.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "core/ir/tosa/ops.h"
#include "core/support/error.h"

namespace paddock::split {
namespace {

constexpr std::size_t kMaxNodes = 256;

bool has_window(ir::Value node) {
  if (node.is(tosa::kDepthwiseConv2d)) return node.operand(1).dim(0) * node.operand(1).dim(1) > 1;
  return is_any(node, {&tosa::kConv2d, &tosa::kTransposeConv2d}) &&
         node.operand(1).dim(1) * node.operand(1).dim(2) > 1;
}

bool scales_by_channel(ir::Value node) {
  return node.is(tosa::kRescale) && node.attributes().ints("multiplier").size() > 1;
}

// What lies between the sources and the result, by id. Declines if an input does.
std::optional<std::map<std::size_t, ir::Value>> nodes_between(ir::Value result,
                                                              const ir::Values& sources) {
  std::map<std::size_t, ir::Value> found;
  for (ir::Values pending = {result}; !pending.empty();) {
    const ir::Value node = pending.back();
    pending.pop_back();
    if (node.is(ir::kConstant) || std::ranges::count(sources, node) > 0) continue;
    if (node.is(ir::kInput) || found.size() == kMaxNodes) return std::nullopt;
    if (!found.emplace(node.id(), node).second) continue;
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
  }
  return found;
}

// The smallest tensor with the pitches of `layout` that has `box` in its first corner.
Box frame_of(const Box& box, const Box& layout) {
  Box frame = box;
  for (std::size_t axis = box.major_axis() + 1; axis < kMaxRank; ++axis) {
    frame[axis].end = frame[axis].begin + layout[axis].size();
  }
  return frame;
}

// `value` holds the elements of `outer`.
ir::Value cut(ir::Value value, const Box& outer, const Box& box) {
  if (box == outer) return value;
  ir::Ints start(value.rank());
  for (std::size_t axis = 0; axis < start.size(); ++axis) {
    start[axis] = box[axis].begin - outer[axis].begin;
  }
  return tosa::slice(value, start, box.shape(value.rank()));
}

ir::Value cut_constant(ir::Graph& graph, ir::Value constant, const Box& box) {
  const Box whole = Box::of(constant.shape());
  if (box == whole) return graph.add_like(constant, {});
  ir::Tensor part = constant.constant()->strided(
      box.shape(constant.rank()), ir::contiguous_strides(constant.shape()), box.start_in(whole));
  return graph.add(ir::kConstant, {}, constant.attributes().with("value", std::move(part)));
}

// Before and after for each of these axes.
ir::Ints overhangs(const Footprint& footprint, const Box& box, Range axes) {
  const Box operand = footprint(box).value();
  ir::Ints pads;
  for (std::int32_t axis = axes.begin; axis < axes.end; ++axis) {
    const auto [before, after] = footprint.overhang(box, operand, axis);
    pads.insert(pads.end(), {before, after});
  }
  return pads;
}

// The attributes with which `node` computes `box` from the footprint on its first operand.
ir::Attributes attributes_for(ir::Value node, const Footprint& footprint, const Box& box) {
  const ir::Attributes& given = node.attributes();
  const auto rank = static_cast<std::int32_t>(node.rank());
  if (node.is(tosa::kReshape)) return given.with("shape", box.shape(rank));
  if (node.is(tosa::kPad)) return given.with("padding", overhangs(footprint, box, {0, rank}));
  if (scales_by_channel(node)) {
    const auto part = [&, channels = box[rank - 1]](std::string_view name) {
      const auto all = given.ints(name).begin();
      return ir::Ints(all + channels.begin, all + channels.end);
    };
    return given.with("multiplier", part("multiplier")).with("shift", part("shift"));
  }
  if (!is_any(node, {&tosa::kConv2d, &tosa::kConv3d, &tosa::kDepthwiseConv2d, &tosa::kAvgPool2d,
                     &tosa::kMaxPool2d, &tosa::kResize, &tosa::kTransposeConv2d})) {
    return given;
  }
  ir::Ints pads = overhangs(footprint, box, {1, rank - 1});
  if (node.is(tosa::kResize)) {
    const ir::Ints& scale = given.ints("scale");
    return given.with("offset", ir::Ints{-pads[0], -pads[2]})
        .with("border", ir::Ints{pads[1] - scale[0], pads[3] - scale[2]});
  }
  if (node.is(tosa::kTransposeConv2d)) {
    const ir::Ints strides = tosa::conv_attributes(node).stride;
    for (std::size_t index = 0; index < strides.size(); ++index) {
      const std::int64_t taps = node.operand(1).shape()[index + 1];
      pads[2 * index] += strides[index] - taps;
      pads[2 * index + 1] += 1 - taps;
    }
  }
  return given.with("pad", std::move(pads));
}

}  // namespace

std::optional<Stage> Stage::of(ir::Value result, const ir::Values& sources) {
  const auto between = nodes_between(result, sources);
  if (!between || between->empty()) return std::nullopt;
  Stage stage;
  stage.sources_ = sources.size();
  for (const ir::Value source : sources) stage.nodes_.push_back({source});
  for (const ir::Value value : std::views::values(*between)) {
    std::optional<std::vector<Footprint>> footprints = Footprint::of(value);
    if (!footprints) return std::nullopt;
    Node node{value};
    for (Footprint& footprint : *footprints) {
      const ir::Value operand = value.operand(node.operands.size());
      Edge& edge = node.operands.emplace_back(std::nullopt, std::move(footprint));
      if (operand.is(ir::kConstant)) continue;
      edge.node = std::ranges::find(stage.nodes_, operand, &Node::value) - stage.nodes_.begin();
    }
    if (has_window(value)) stage.window_input_ = node.operands.front().node;
    stage.nodes_.push_back(std::move(node));
  }
  return stage;
}

bool Stage::has_floats() const {
  return std::ranges::any_of(nodes_, [](const Node& node) { return is_float(node.value.dtype()); });
}

bool Stage::trace(const Box& tile, std::vector<Box>& boxes) const {
  boxes.assign(nodes_.size(), Box{});
  boxes.back() = tile;
  for (std::size_t index = nodes_.size(); index-- > sources_;) {
    if (boxes[index].is_empty()) continue;
    for (const Edge& edge : nodes_[index].operands) {
      // Only as a first operand may a constant be one that the tile misses, in padding.
      if (!edge.node && &edge != &nodes_[index].operands.front()) continue;
      const std::optional<Box> part = edge.footprint(boxes[index]);
      if (!part) return false;
      if (edge.node) boxes[*edge.node].include(*part);
    }
  }
  return true;
}

std::optional<double> Stage::row_share(std::span<const Box> boxes) const {
  if (!window_input_) return std::nullopt;
  const ir::Value input = nodes_[*window_input_].value;
  const Box& box = boxes[*window_input_];
  return static_cast<double>(box[2].size()) * box[3].size() /
         static_cast<double>(input.dim(2) * input.dim(3));
}

bool Stage::reads_strided(std::size_t source) const {
  std::size_t at = source;
  for (std::size_t index = sources_; index < nodes_.size(); ++index) {
    const auto& [value, operands] = nodes_[index];
    if (operands.front().node != at) continue;
    if (!is_any(value, {&tosa::kReshape, &tosa::kTranspose, &tosa::kSlice, &tosa::kPad})) {
      return value.attributes().has("stride");
    }
    at = index;
  }
  return at + 1 == nodes_.size();
}

ir::Value Stage::build(ir::Graph& graph, std::size_t index, std::span<const Box> boxes,
                       const ir::Values& built) const {
  const auto& [node, edges] = nodes_[index];
  const ir::OriginScope scope(graph, node);
  ir::Values operands;
  for (std::size_t position = 0; const Edge& edge : edges) {
    const ir::Value original = node.operand(position++);
    const Box part = edge.footprint(boxes[index]).value();
    if (part.is_empty()) continue;
    operands.push_back(edge.node ? cut(built[*edge.node], boxes[*edge.node], part)
                                 : cut_constant(graph, original, part));
  }
  const bool only_selects = is_any(node, {&tosa::kSlice, &tosa::kPad, &tosa::kConcat}) &&
                            operands.front().type().elements() == boxes[index].elements();
  if (only_selects) return operands.front();
  return graph.add(node.op(), std::move(operands),
                   attributes_for(node, edges.front().footprint, boxes[index]));
}

ir::Graph Stage::tile_graph(std::span<const Box> boxes, std::span<const Box> layouts) const {
  ir::Graph graph;
  ir::Values built(nodes_.size());
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    if (boxes[index].is_empty()) continue;
    const ir::Value value = nodes_[index].value;
    if (index < sources_) {
      const Box frame = frame_of(boxes[index], layouts[index]);
      const ir::Type type{value.dtype(), frame.shape(value.rank())};
      built[index] = cut(graph.add_input("source", type), frame, boxes[index]);
    } else {
      built[index] = build(graph, index, boxes, built);
    }
    ensure(built[index].shape() == boxes[index].shape(value.rank()),
           "a tile of {} has the wrong shape", value.op().name);
  }
  graph.add_output("tile", built.back());
  return graph;
}

std::vector<std::int64_t> Stage::tile_key(std::span<const Box> boxes,
                                          std::span<const Box> layouts) const {
  std::vector<std::int64_t> key;
  const auto add_sizes = [&](const Box& box) {
    for (const Range& range : box) key.push_back(range.size());
  };
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const Box& box = boxes[index];
    add_sizes(box);
    if (box.is_empty()) continue;
    const auto& [node, edges] = nodes_[index];
    if (index < sources_) {
      add_sizes(frame_of(box, layouts[index]));
    } else if (scales_by_channel(node)) {
      key.push_back(box[node.rank() - 1].begin);
    }
    for (const Edge& edge : edges) {
      const Box part = edge.footprint(box).value();
      add_sizes(part);
      for (std::size_t axis = 0; axis < kMaxRank && !part.is_empty(); ++axis) {
        key.push_back(part[axis].begin - (edge.node ? boxes[*edge.node][axis].begin : 0));
        key.push_back(edge.footprint.overhang(box, part, axis).before);
      }
    }
  }
  return key;
}

}  // namespace paddock::split
