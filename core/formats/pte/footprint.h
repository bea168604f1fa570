// The RAM that ExecuTorch's runtime takes for its own structures when it loads a method.
#pragma once

#include <cstdint>

#include "core/support/bytes.h"

namespace paddock::pte {

// Enough of the method allocator for the file's methods, beside their planned regions, when the
// temp allocator has `temp_bytes`. It holds for a 64-bit build, and so has room to spare on a
// 32-bit one.
std::uint64_t runtime_bytes(ByteView file, std::uint64_t temp_bytes);

}  // namespace paddock::pte
