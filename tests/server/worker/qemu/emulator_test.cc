#include "server/worker/qemu/emulator.h"

#include <thread>

#include <gtest/gtest.h>

#include "core/runtime/parameters.h"
#include "core/runtime/payload.h"
#include "tests/core/backends/cortex_m/cases.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::qemu {
namespace {

using namespace std::chrono_literals;
using ir::Dtype;
using runtime::Location;
using runtime::Move;
using runtime::Step;

// A job of two layers, a clamp and a transpose, that a test may tamper with.
class Emulation : public testing::Test {
 protected:
  Emulation() {
    test::Cases cases(1);
    cases.output(tosa::transpose(tosa::clamp(cases.input({4, 8}), -5, 5), {1, 0}));
    job_ = test::job_of(test::build_for_m55(cases.graph()).payload, {cases.draw_inputs()});
  }

  template <typename T>
  T& at(std::uint32_t offset) {
    return *reinterpret_cast<T*>(job_.payload.data() + offset);
  }
  runtime::Header& header() { return at<runtime::Header>(0); }
  Step& transpose() { return at<Step>(header().steps.offset + sizeof(Step)); }
  Move& move() { return at<Move>(transpose().parameters.offset); }

  Outcome run_resealed(const std::stop_token& stop = {}) {
    header().checksum = runtime::checksum_of(job_.payload);
    return run(installed_emulator(), job_, stop);
  }

  void make_endless() {
    for (runtime::Loop& loop : move().nest) loop = {.count = INT32_MAX};
  }

  Job job_;
};

testing::AssertionResult fails(const Outcome& outcome, FaultKind kind, std::string_view phrase,
                               std::optional<std::uint32_t> layer = std::nullopt) {
  if (outcome.result) return testing::AssertionFailure() << "the job succeeded";
  const Fault& fault = outcome.result.error();
  if (fault.kind == kind && fault.cause.contains(phrase) && (!layer || fault.layer == layer)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "kind " << static_cast<int>(fault.kind) << ", layer "
                                     << fault.layer.value_or(-1) << ": " << fault.cause;
}

std::vector<std::string> core_names() {
  std::vector<std::string> names;
  for (const Core& core : all_cores()) names.push_back(core.name);
  return names;
}

class EveryCore : public Emulation, public testing::WithParamInterface<std::string> {
 protected:
  EveryCore() { job_.core = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Emulation, EveryCore, testing::ValuesIn(core_names()));

TEST_P(EveryCore, ModelsCyclesWithWaitStates) {
  timing::Machine& machine = job_.machine.emplace(timing::Machine{all_pipelines().at(job_.core)});
  const auto cost_of_transpose = [&] {
    const Measurements measured = run_resealed().result.value();
    // The firmware's count leaves out the one instruction of an empty function.
    EXPECT_EQ(measured.modelled.at(1).instructions, measured.layer_instructions.at(1) + 1);
    EXPECT_GT(measured.modelled[1].compute, measured.layer_instructions[1] / 2);
    return measured.modelled[1];
  };
  // 32 bytes, each on its own, are read and written. The address of the region is read for each
  // of the two operands, and lies in slow memory too.
  move().lines = {.count = 32, .length = 1, .source_pitch = 1, .target_pitch = 1, .step = 2};
  machine.memories[3].wait_states = 100;
  const timing::Tally unhindered = cost_of_transpose();
  EXPECT_EQ(unhindered.cycles(), unhindered.compute);
  machine.memories[1].wait_states = 5;
  EXPECT_EQ(cost_of_transpose().cycles(), unhindered.compute + std::uint64_t{32 + 32 + 2} * 5);
  machine.memories[timing::kFlash].wait_states = 1;
  const timing::Tally from_flash = cost_of_transpose();
  // A wait can part two accesses that would have met in one of the M7's banks.
  EXPECT_LE(unhindered.compute - from_flash.compute, machine.pipeline.has_two_banks ? 2U : 0U);
  EXPECT_GT(from_flash.data_waits[timing::kFlash], 0U);
  EXPECT_GT(from_flash.code_waits, 0U);
}

TEST_F(Emulation, ABriefCallIsTimedWithWarmCaches) {
  const timing::Tally cost = run_resealed().result.value().modelled.at(0);
  EXPECT_EQ(cost.code_waits + cost.data_waits[timing::kFlash], 0U);
}

TEST_P(EveryCore, CountsEveryInstruction) {
  const auto count_with = [&](std::int32_t repeats) {
    move().nest.back() = {.count = repeats};
    const Measurements measured = run_resealed().result.value();
    EXPECT_EQ(measured.instructions,
              measured.layer_instructions.at(0) + measured.layer_instructions.at(1));
    EXPECT_GT(measured.stack_bytes, 0U);
    return measured.instructions;
  };
  const std::uint64_t once = count_with(1);
  const std::uint64_t each = count_with(2) - once;
  EXPECT_GT(each, 0U);
  // Long enough for SysTick to wrap more than once.
  const std::uint64_t repeats = 11'000'000 / each;
  EXPECT_EQ(count_with(static_cast<std::int32_t>(repeats)), once + (repeats - 1) * each);
}

TEST_F(Emulation, ReportsABusFaultWithItsAddressAndLayer) {
  move().source_offset = -0x5C00'0000;  // From slow memory to where nothing is mapped.
  const Outcome outcome = run_resealed();
  EXPECT_TRUE(fails(outcome, FaultKind::Job, "a bus error on a data access at address 0x24", 1));
  EXPECT_TRUE(fails(outcome, FaultKind::Job, "CFSR 0x00008200"));
  EXPECT_FALSE(fails(outcome, FaultKind::Job, "PC 0x00000000"));
}

TEST_F(Emulation, OnlyTheM0PlusFaultsOnAnUnalignedAccess) {
  move().nest.fill({.count = 1});
  move().lines = {.count = 1, .length = 2, .width = 4, .target_offset = 1, .step = 8};
  job_.core = "cortex-m3";
  EXPECT_TRUE(run_resealed().result);
  job_.core = "cortex-m0plus";
  EXPECT_TRUE(fails(run_resealed(), FaultKind::Job, "an unaligned access", 1));
}

TEST_F(Emulation, AnInstructionThatTheCoreLacksEndsTheJob) {
  job_.core = "cortex-m3";
  job_.machine = timing::Machine{all_pipelines().at("cortex-m0plus")};
  EXPECT_TRUE(fails(run_resealed(), FaultKind::Job, "has an instruction that a", 0));
}

TEST_F(Emulation, GuardsCatchWritesOnEitherSideOfARegion) {
  for (const std::int32_t offset : {-100, 100}) {
    move().lines.target_offset = offset;
    EXPECT_TRUE(fails(run_resealed(), FaultKind::Job, "wrote outside"));
  }
}

TEST_F(Emulation, RefusesARegionThatTheMachineLacks) {
  at<runtime::Arena>(header().arenas.offset) = {.mem_id = 3, .size = 5 << 20};
  EXPECT_TRUE(fails(run_resealed(), FaultKind::NoRoom, "no room for the 5242880 bytes"));
}

TEST_F(Emulation, RefusesDamagedPayloads) {
  const Bytes sound = job_.payload;
  const auto refused = [&](const Outcome& outcome, std::string_view phrase) {
    job_.payload = sound;
    return fails(outcome, FaultKind::Job, phrase);
  };
  job_.payload.back() ^= std::byte{1};
  EXPECT_TRUE(refused(run(installed_emulator(), job_), "checksum"));
  job_.payload.pop_back();
  EXPECT_TRUE(refused(run(installed_emulator(), job_), "cut short"));
  job_.payload.clear();
  EXPECT_TRUE(refused(run(installed_emulator(), job_), "cut short"));
  ++header().magic;
  EXPECT_TRUE(refused(run_resealed(), "not one of Paddock's"));
  ++header().version;
  EXPECT_TRUE(refused(run_resealed(), "another version"));
  header().steps.count = 0xFFFF'FFFF;
  EXPECT_TRUE(refused(run_resealed(), "outside itself"));
  at<Location>(transpose().operands.offset).offset = 0xFFFF'FFF0;
  EXPECT_TRUE(refused(run_resealed(), "outside itself"));
  transpose().kernel = runtime::Kernel{runtime::kKernelCount};
  EXPECT_TRUE(refused(run_resealed(), "needs a kernel"));
}

TEST_F(Emulation, AQuietRunHasNoLog) { EXPECT_EQ(run_resealed().log, ""); }

TEST_F(Emulation, RefusesInputsOfTheWrongSize) {
  job_.inputs[0][0].pop_back();
  EXPECT_TRUE(fails(run_resealed(), FaultKind::Job, "the inputs"));
}

TEST_F(Emulation, StopsAtTheTimeLimit) {
  make_endless();
  job_.time_limit = 200ms;
  EXPECT_TRUE(fails(run_resealed(), FaultKind::TimedOut, "0.2 s"));
}

TEST_F(Emulation, CanBeCancelled) {
  make_endless();
  std::stop_source stop;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(100ms);
    stop.request_stop();
  });
  EXPECT_TRUE(fails(run_resealed(stop.get_token()), FaultKind::Cancelled, "cancelled"));
}

TEST_F(Emulation, BlamesTheFarmForItsOwnTools) {
  const std::filesystem::path firmware = installed_emulator().folder;
  EXPECT_TRUE(fails(run({.folder = "nowhere"}, job_), FaultKind::Farm, "nowhere/cortex-m55.elf"));
  EXPECT_TRUE(fails(run({"no-such-qemu", firmware}, job_), FaultKind::Farm,
                    "cannot find the program no-such"));
  EXPECT_TRUE(fails(run({"false", firmware}, job_), FaultKind::Farm, "status 1"));
}

TEST(EmulatedData, AnIndexOutOfRangeIsTheJobsFault) {
  test::Cases cases(1);
  cases.output(tosa::gather(cases.constant({1, 2, 3}), cases.input({1, 1}, Dtype::Int32)));
  const Job job = test::job_of(test::build_for_m55(cases.graph()).payload,
                               {{ir::Tensor::filled(Dtype::Int32, {1, 1}, 2)}});
  EXPECT_TRUE(fails(run(installed_emulator(), job), FaultKind::Job, "index is out of range", 0));
}

}  // namespace
}  // namespace paddock::qemu
