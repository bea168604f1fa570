// The converter writes an item of a TensorList by joining the rows before it, the item, and the
// rows after it. Those slices have shapes that depend on the data, though the whole has not.
#pragma once

#include <map>
#include <set>

#include "core/frontends/tflite/node.h"

namespace paddock::tflite {

struct ListWrite {
  const fb::Operator* head;
  const fb::Operator* tail;
};

struct ListWrites {
  std::map<const fb::Operator*, ListWrite> by_concatenation;
  std::set<const fb::Operator*> slices;  // Only their CONCATENATION reads them.
};

// By the operators alone, so some may turn out to be none.
ListWrites find_list_writes(File& file, const fb::Subgraph& subgraph);

// Null unless the item takes the place of the rows between the slices.
Value written_list(const Node& head, const Node& concatenation, const Node& tail);

}  // namespace paddock::tflite
