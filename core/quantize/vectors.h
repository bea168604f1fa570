#pragma once

// Compiles a function once more for wider vectors, which change its speed and no bit.
#ifdef __x86_64__
#define PADDOCK_WIDEST_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define PADDOCK_WIDEST_VECTORS
#endif
