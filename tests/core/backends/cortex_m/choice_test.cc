// When the back end generates code, and what it lets that cost.
#include "core/backends/cortex_m/choice.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "core/backends/cortex_m/planned_program.h"
#include "core/runtime/routine.h"
#include "tests/core/backends/cortex_m/cases.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::test {
namespace {

using ir::Value;
using runtime::Kernel;

class Choice : public testing::Test {
 protected:
  Program build() {
    const cortex_m::ScheduledProgram made = cortex_m::schedule(cases.graph(), target, options);
    EXPECT_TRUE(made.suits);
    Program program = lay_out(made.program, made.plan, target);
    expect_right_outputs(cases.graph(), program.payload, {cases.draw_inputs()}, target.core);
    return program;
  }
  Program build_with_library() {
    options.library_kernels = true;
    Program program = build();
    options.library_kernels = false;
    return program;
  }

  // How many of the program's routines are such.
  template <typename Predicate>
  static int routines(const Program& program, Predicate is_such) {
    const runtime::Payload payload(program.payload.data());
    return static_cast<int>(std::ranges::count_if(payload.steps(), [&](const runtime::Step& step) {
      if (step.kernel != Kernel::GeneratedHalves) return false;
      const std::byte* routine = payload.start() + payload.read(step.operands)[2].offset;
      return is_such(*reinterpret_cast<const runtime::Routine*>(routine));
    }));
  }
  static int generated(const Program& program) {
    return routines(program, [](const auto&) { return true; });
  }
  static int with_winograd(const Program& program) {
    return routines(program, [](const runtime::Routine& routine) {
      return routine.packing.format == runtime::WeightFormat::Winograd;
    });
  }
  static std::uint64_t ram_of(const Program& program) {
    return program.memory.regions[0].used_bytes;
  }

  // With a layer of many weights and few pixels, which leaves room for Winograd's.
  void add_network() {
    const Value x = cases.convolve(cases.input({1, 16, 16, 16}), 16, 3);
    cases.output(cases.convolve(tosa::reshape(x, {1, 4, 4, 256}), 64, 1));
  }

  Cases cases{1};
  Target target = find_target("cortex-m4");
  BackendOptions options;
};

TEST_F(Choice, CodeIsGeneratedUnlessTheUserWantsNone) {
  add_network();
  const Program program = build();
  EXPECT_EQ(generated(program), 2);
  EXPECT_EQ(with_winograd(program), 1);
  EXPECT_EQ(generated(build_with_library()), 0);
}

TEST_F(Choice, WinogradAddsAtMostAThirdToTheWeights) {
  cases.output(cases.convolve(cases.input({1, 16, 16, 32}), 32, 3));
  EXPECT_EQ(with_winograd(build()), 0);
}

TEST_F(Choice, LessRamGivesSmallerScratchBeforeTheLibrary) {
  add_network();
  options.memory.savings.split = false;
  const std::uint64_t fastest = ram_of(build());
  const std::uint64_t least = ram_of(build_with_library());

  set_capacity(target.regions, "slow", fastest - 16);
  const Program smaller = build();
  EXPECT_EQ(generated(smaller), 2);

  ASSERT_LT(least, ram_of(smaller));
  set_capacity(target.regions, "slow", least);
  EXPECT_EQ(generated(build()), 0);
}

TEST_F(Choice, TheSmallestIsNoLargerThanTheLibraryMakesIt) {
  add_network();
  options.memory.smallest = true;
  EXPECT_LE(ram_of(build()), ram_of(build_with_library()));
}

TEST_F(Choice, WeightsThatLayersScaleDifferentlyAreStoredOnce) {
  const Value weights = cases.constant({64, 1, 1, 64});
  const Value bias = cases.constant({64}, ir::Dtype::Int32);
  Value x = cases.input({1, 1, 1, 64});
  for (int step = 0; step < 8; ++step)
    x = cases.narrow(tosa::conv2d(x, weights, bias, {}), 64e3, true);
  cases.output(x);
  EXPECT_EQ(build().payload.size(), build_with_library().payload.size());
}

}  // namespace
}  // namespace paddock::test
