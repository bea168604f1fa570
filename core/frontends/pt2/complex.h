// The importer holds a complex tensor as pairs of floats, and so do its metadata. Around the
// decomposition of a node that has any, it marks them as core/transforms/decompose/complex.h says.
#pragma once

#include <cstddef>

#include "core/frontends/pt2/export.h"
#include "core/transforms/decompose/call.h"

namespace paddock::pt2 {

// Gives the metadata of complex tensors those of torch.view_as_real.
void see_as_pairs(TensorMeta& meta);

class ComplexMarks {
 public:
  // Refuses an operator that has complex tensors and cannot take them.
  ComplexMarks(ir::Graph& graph, const ExportedGraph& source, const ExportedNode& node);

  // `value` is what the argument resolves to.
  aten::Object marked(const Argument& argument, const aten::Object& value) const;
  aten::Object unmarked(const aten::Object& results) const;

 private:
  bool is_complex(const std::string& name) const;
  bool is_complex(const Argument& argument) const;

  ir::Graph& graph_;
  const ExportedGraph& source_;
  const ExportedNode& node_;
  std::size_t first_;  // The id of the first node that may be marked.
  bool has_any_ = false;
};

}  // namespace paddock::pt2
