// The operators that one step computes, and the graph that computes one tile of their result.
//
// A tile is ordinary TOSA with other shapes and padding, so a back end chooses its kernel as it
// would any other's, and splitting knows nothing of kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/ir/graph.h"
#include "core/memory/split/box.h"
#include "core/memory/split/footprint.h"

namespace paddock::split {

class Stage {
 public:
  // The nodes from `sources`, which are distinct, to `result`. Declines if one cannot be split.
  static std::optional<Stage> of(ir::Value result, const ir::Values& sources);

  std::size_t size() const { return nodes_.size(); }
  bool has_floats() const;

  // Fills `boxes` with the part of each node that a tile needs. Those of the sources come first.
  // Returns false if the tile cannot be computed by itself.
  bool trace(const Box& tile, std::vector<Box>& boxes) const;

  // If the stage has a window of several pixels: the share of each input row that `boxes` covers.
  std::optional<double> row_share(std::span<const Box> boxes) const;
  // Whether its kernel is likely to read this source through a slice for nothing.
  bool reads_strided(std::size_t source) const;

  // The graph has an input for each source whose box is not empty. That starts at the box's first
  // element, and has the pitches of `layouts[source]`, the box in which the source is stored.
  ir::Graph tile_graph(std::span<const Box> boxes, std::span<const Box> layouts) const;
  // Tiles with equal keys have equal graphs.
  std::vector<std::int64_t> tile_key(std::span<const Box> boxes,
                                     std::span<const Box> layouts) const;

 private:
  struct Edge {
    std::optional<std::size_t> node;  // Absent for a constant.
    Footprint footprint;
  };

  struct Node {
    ir::Value value;
    std::vector<Edge> operands;  // None for a source.
  };

  ir::Value build(ir::Graph& graph, std::size_t index, std::span<const Box> boxes,
                  const ir::Values& built) const;

  std::vector<Node> nodes_;  // Operands first.
  std::size_t sources_ = 0;
  std::optional<std::size_t> window_input_;
};

}  // namespace paddock::split
