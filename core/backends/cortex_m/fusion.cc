#include "core/backends/cortex_m/fusion.h"

#include "core/eval/decisive.h"

namespace paddock::cortex_m {

Fusion::Fusion(const ir::Graph& graph, bool across_operators, codegen::Generator* generator)
    : uses_(ir::use_counts(graph)),
      decisive_(eval::decisive_values(graph)),
      across_operators_(across_operators),
      generator_(generator) {}

}  // namespace paddock::cortex_m
