// Tuned kernels on QEMU against the host evaluator, with every overlap that they claim to allow.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>

#include "core/backends/cortex_m/codegen/effort.h"
#include "core/runtime/kernel.h"
#include "tests/core/backends/cortex_m/cases.h"

namespace paddock::test {

// A core for each build of the kernels.
inline constexpr std::array kBuilds = {"cortex-m55", "cortex-m4", "cortex-m3", "cortex-m0plus"};

// Checks `count` cases, of which at least nine in ten must run on one of `kernels`, and some on
// each. Every input of a case must have one reader. --gtest_shuffle --gtest_repeat=N tries other
// seeds.
void check_cases(int count, std::initializer_list<runtime::Kernel> kernels,
                 const std::function<ir::Value(Cases&)>& make_case);

// The same where results are rounded twice, on the kernels' twins for that where they have one.
void check_double_rounding(int count, std::initializer_list<runtime::Kernel> kernels,
                           const std::function<ir::Value(Cases&)>& make_case);

inline void check_both_roundings(int count, std::initializer_list<runtime::Kernel> kernels,
                                 const std::function<ir::Value(Cases&)>& make_case) {
  check_cases(count, kernels, make_case);
  check_double_rounding(count, kernels, make_case);
}

// The target that code is generated for, and the core that runs the payload.
struct Route {
  const char* target;
  const char* core;
  cortex_m::codegen::Goal goal = {};
};

// As check_both_roundings, with generated code.
void check_generated(int count, std::initializer_list<runtime::Kernel> kernels, const Route& route,
                     const std::function<ir::Value(Cases&)>& make_case);

// Windows that tile their input exactly.
struct Geometry {
  ir::Shape input;
  ir::Ints kernel;
  tosa::Conv conv;

  Geometry(Cases& cases, std::int64_t channels, bool dilate, ir::Dtype dtype = ir::Dtype::Int8);
};

std::int64_t draw_channels(Cases& cases);
ir::Shape draw_shape(Cases& cases);
// The shape, or one that broadcasts to it.
ir::Shape draw_broadcast(Cases& cases, ir::Shape shape);
// Int8, int16 or float.
ir::Dtype draw_dtype(Cases& cases);

}  // namespace paddock::test
