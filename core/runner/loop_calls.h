// The kernels that count a loop's iterations and collect their results. They work on scalars, or on
// one row of a tensor, which a graph cannot express.
#pragma once

#include <optional>
#include <set>

#include "core/formats/pte/program.h"

namespace paddock::runner {

// The counter, length and flag of each loop that ExecuTorch's exporter makes of a map or a scan.
std::set<pte::ValueId> loop_scalars_in(const pte::Method& method);

// For a call whose result is one of those.
pte::Value compute_scalar(const pte::Method& method, const pte::KernelCall& call);

// rows[index] = row, on contiguous tensors of one dtype.
struct RowWrite {
  pte::ValueId rows = 0;
  pte::ValueId row = 0;
  pte::ValueId index = 0;  // An integer, or a tensor of one.
};

std::optional<RowWrite> as_row_write(const pte::Method& method, const pte::KernelCall& call);

}  // namespace paddock::runner
