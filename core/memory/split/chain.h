// Consecutive steps that run in passes, each of which adds one tile to the last step's result.
//
// In a pass, each step makes just the part of its result that later steps need and that it does not
// hold already. Where those parts slide down a tensor's outermost axis, its buffer rolls: it keeps
// the rows that are needed again, and nothing is computed twice. Otherwise the overlap of two tiles
// is recomputed, as at the edges of strips of columns.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/memory/split/box.h"
#include "core/memory/split/network.h"

namespace paddock::split {

inline constexpr std::size_t kMaxChainSteps = 32;

// A sweep is the tiles along `axis`, in order. Nothing is kept from one sweep to the next.
struct Tiling {
  Box tile;  // The first. Those at the far edges may be smaller.
  std::size_t axis = 0;

  std::int64_t count(const Box& whole) const;
  bool operator==(const Tiling&) const = default;
};

enum class Storage : std::uint8_t {
  Whole,      // Something after the chain needs the result.
  Rolling,    // A pass reads what an earlier one made.
  Transient,  // Its buffer is free for others between passes.
};

// One step's part in a chain.
struct Link {
  struct Source {
    std::int64_t bytes_read = 0;
    // Of boxes that are not contiguous in the whole source.
    std::int64_t largest_strided_bytes = 0;
  };

  StepId step = 0;
  Storage storage = Storage::Transient;
  std::vector<Box> made;  // By pass.
  std::vector<Box> held;  // What its buffer holds after each pass.

  // Summed over the passes, or the largest of any.
  std::vector<Source> sources;
  std::int64_t calls = 0;
  std::int64_t bytes_made = 0;
  std::int64_t moves = 0;  // Of kept rows to the buffer's start, or of a tile to its place.
  std::int64_t bytes_moved = 0;
  std::int64_t buffer_bytes = 0;
  std::int64_t likely_scratch_bytes = 0;
};

// Elements of a tensor, which are stored as part of the box `layout`.
struct Tile {
  TensorId tensor = 0;
  Box box;
  Box layout;
};

// A step makes one tile, or moves the rows that it keeps to the start of its buffer.
struct Action {
  StepId step = 0;
  std::vector<Tile> reads;  // One for each source, though some may be empty.
  Tile write;

  bool is_move() const { return reads.size() == 1 && reads.front().tensor == write.tensor; }
};

class Chain {
 public:
  // It starts with no steps, and grows towards the program's start.
  Chain(const Network& network, StepId last, const Tiling& tiling);

  // Takes in the step before the first. Returns false, and spoils the chain, if that is impossible.
  bool extend();

  const Network& network() const { return network_; }
  const Tiling& tiling() const { return tiling_; }
  StepId first() const { return last_ + 1 - links_.size(); }
  StepId last() const { return last_; }
  std::size_t passes() const { return sweeps_ * sweep_passes_; }
  const Link& link(StepId step) const { return links_[last_ - step]; }
  // The step that writes a tensor, if it is in the chain.
  std::optional<StepId> writer_of(TensorId tensor) const;

  // The tensors from before the chain that it reads.
  std::vector<TensorId> sources() const;
  // How far below one of them the last result must start, to overwrite only what has been read.
  std::int64_t overlap_distance(TensorId source) const;

  std::vector<Action> actions() const;

 private:
  void place_tiles(Link& link) const;
  bool meet_needs(Link& link) const;
  bool trace_reads(Link& link);
  void count_writes(Link& link) const;
  void add_actions(StepId id, std::size_t pass, std::vector<Action>& actions) const;

  const Network& network_;
  StepId last_;
  Tiling tiling_;
  std::size_t sweeps_ = 1;
  // Each sweep starts with passes that make no tile, so that early steps can get ahead gradually.
  std::size_t lead_passes_ = 0;
  std::size_t sweep_passes_ = 0;
  std::vector<Link> links_;                     // The last step's first.
  std::map<TensorId, std::vector<Box>> needs_;  // By pass, of each source.
};

}  // namespace paddock::split
