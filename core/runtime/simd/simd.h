// The vocabulary in which every kernel is written once. helium.h has it for Armv8.1-M's vectors,
// and scalar.h for every other core and for the host; helium.h also says what each function does.
#pragma once

// Float lanes are optional in Helium. GCC's macros leave helium_integer.h no way to stand in.
#if defined(__ARM_FEATURE_MVE) && ((__ARM_FEATURE_MVE & 2) != 0 || defined(__clang__))
#include "core/runtime/simd/helium.h"
#else
#include "core/runtime/simd/scalar.h"
#endif

namespace paddock::runtime::simd {

PADDOCK_INLINE void assume(bool fact) {
  if (!fact) __builtin_unreachable();
}

// Hides how a pointer came about. Otherwise clang works out every address of an unrolled loop
// beforehand, and keeps them on the stack.
template <typename T>
PADDOCK_INLINE void pin(T*& pointer) {
  asm volatile("" : "+r"(pointer));
}

// A copy of parameters, which stores of int8 cannot alias. Without the pin, clang would load each
// field into a vector of its own, and run out of those.
template <typename T>
PADDOCK_INLINE T in_registers(const T& parameters) {
  const T* pointer = &parameters;
  pin(pointer);
  return *pointer;
}

template <typename T>
PADDOCK_INLINE T* skip_bytes(T* pointer, std::int32_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T*>(reinterpret_cast<Byte*>(pointer) + bytes);
}

// Words or Floats: the lanes that hold elements of T.
template <typename T>
using LanesOf = decltype(load(static_cast<const T*>(nullptr), Active{}));

}  // namespace paddock::runtime::simd
