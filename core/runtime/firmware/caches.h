// The core's own caches, where it has any.
#pragma once

#include <cstddef>
#include <span>

namespace paddock::firmware {

void enable_caches();

// Writes the bytes back to memory, since a debugger may not see into the data cache.
void publish(std::span<const std::byte> bytes);

// Lets the core fetch instructions from bytes that were written as data.
void make_executable(std::span<const std::byte> bytes);

}  // namespace paddock::firmware
