// What a detector computes after its last layers. The few scores that matter
// there are rare ones at the end of their range, and boxes need more than 256 places.
#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/graph.h"

namespace paddock::quantize {

enum class Candidacy : std::uint8_t {
  None,
  Ranked,  // It leads to a ranking or a suppression, or follows one, with no layer between.
  // It leads to the boxes of a suppression and has integers in it, as when each class is moved to
  // a place of its own. No calibrated range has room for those and steps fine enough for the boxes.
  Shifted,
};

// By node id.
std::vector<Candidacy> find_candidacies(const ir::Graph& graph);

}  // namespace paddock::quantize
