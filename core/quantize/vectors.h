#pragma once

// Compiles a function again for wider vectors, which change its speed and no bit.
// Clang 19 fails to emit the constructors that only such a function calls.
#if defined(__x86_64__) && !defined(__clang__)
#define PADDOCK_WIDEST_VECTORS [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define PADDOCK_WIDEST_VECTORS
#endif
