// Fixes the dynamic dimensions of an export.
#pragma once

#include <optional>
#include <vector>

#include "core/frontends/frontend.h"
#include "core/frontends/pt2/export.h"
#include "core/frontends/pt2/expression.h"
#include "core/transforms/decompose/call.h"

namespace paddock::pt2 {

const TensorMeta& meta_of(const ExportedGraph& graph, const std::string& name);

class Sizes {
 public:
  // Refuses a dynamic dimension that the options do not fix, and shapes that break what the export
  // assumes.
  Sizes(const Export& program, const ImportOptions& options);

  const ir::Shape& input_shape(std::size_t index) const { return input_shapes_[index]; }
  // Nothing where a size depends on the data.
  std::optional<std::int64_t> value_of(const Extent& extent) const;
  std::optional<ir::Ints> values_of(const std::vector<Extent>& extents) const;
  // The most that the export allows such a size to be, if it is a plain symbol.
  std::optional<std::int64_t> most_of(const Extent& extent) const;
  std::optional<aten::StorageView> view_of(const TensorMeta& meta) const;

 private:
  void bind(const std::string& name, const TensorMeta& meta, const ir::Shape& shape);
  void check(const Export& program, bool differs_from_trace) const;

  Bindings bindings_;
  Bindings maxima_;
  std::vector<ir::Shape> input_shapes_;
};

}  // namespace paddock::pt2
