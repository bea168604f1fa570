// What it takes to call a .pte that someone else compiled.
#pragma once

#include <string>
#include <vector>

#include "core/ir/signature.h"
#include "core/support/bytes.h"

namespace paddock::pte {

// Describes the first method, which is the one that ExecuTorch's runners call.
struct Outline {
  Signature signature;
  std::uint32_t delegate_calls = 0;
  bool has_unplanned_edges = false;        // The caller must lend some input or output its memory.
  std::vector<std::string> compile_flags;  // Of each delegate that has such a compile spec.
  std::vector<std::string> methods;        // The names of all.
};

bool is_pte_file(ByteView file);

// Takes any bytes. Throws BadInput for a damaged file, and Unsupported unless every input and
// output is a tensor.
Outline read_outline(ByteView file);

}  // namespace paddock::pte
