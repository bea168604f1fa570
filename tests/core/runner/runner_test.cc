#include "core/runner/runner.h"

#include <random>
#include <thread>

#include "tests/core/runner/on_npu.h"
#include "tests/core/runner/random_network.h"
#include "tests/support/expectations.h"

namespace paddock::runner {
namespace {

using ir::Dtype;

const Npu& small_npu() {
  static const Npu kNpu{npu::find_accelerator("ethos-u55-128")};
  return kNpu;
}

pte::Tensor floats_at(std::uint64_t offset, ir::Shape shape = {4}) {
  return {.shape = std::move(shape), .address = memory::Address{1, offset}};
}

Bytes float_bytes(const std::vector<double>& values) {
  const ir::Tensor tensor = ir::Tensor::from_reals(Dtype::Float32, {std::ssize(values)}, values);
  return {tensor.bytes().begin(), tensor.bytes().end()};
}

// total += x, and then -total is returned.
pte::Method running_sum() {
  pte::Method method{.memory_sizes = {0, 64}};
  pte::Tensor state = floats_at(16);
  state.data = float_bytes({1, 1, 1, 1});
  const pte::ValueId x = method.add(floats_at(0));
  const pte::ValueId total = method.add(state);
  const pte::ValueId y = method.add(floats_at(32));
  method.inputs = {x};
  method.outputs = {y};
  method.instructions = {
      pte::KernelCall{"aten::add", "out", {total, x, method.add(std::int64_t{1}), total, total}},
      pte::KernelCall{"aten::neg", "out", {total, y, y}}};
  return method;
}

Bytes output_of(const pte::Method& method, const Bytes& input) {
  const Bytes file = pte::write_program({method});
  return Runner(file, small_npu()).call({input}).at(0);
}

TEST(Runner, ComputesARescaleThatFallsBackIn64Bits) {
  const auto int64s = [](const ir::Ints& values) {
    const ir::Tensor tensor = ir::Tensor::from_ints(Dtype::Int64, {std::ssize(values)}, values);
    return Bytes(tensor.bytes().begin(), tensor.bytes().end());
  };
  pte::Method method{.memory_sizes = {0, 64}};
  const auto planned = [&](std::uint64_t offset) {
    return method.add(pte::Tensor{Dtype::Int64, {2}, {}, memory::Address{1, offset}});
  };
  const auto constant = [&](std::int64_t value) {
    return method.add(pte::Tensor{.dtype = Dtype::Int64, .data = int64s({value})});
  };
  const pte::ValueId x = planned(0);
  const pte::ValueId y = planned(16);
  method.inputs = {x};
  method.outputs = {y};
  method.instructions = {
      pte::KernelCall{"aten::mul", "out", {x, constant(3L << 32), y, y}},
      pte::KernelCall{"aten::bitwise_right_shift", "Tensor_out", {y, constant(33), y, y}}};
  EXPECT_EQ(output_of(method, int64s({100, -7})), int64s({150, -11}));

  method.instructions[1] = pte::KernelCall{"aten::neg", "out", {y, y, y}};
  EXPECT_TRUE(test::fails_with(ErrorKind::Unsupported, {"beyond int32", "instruction 1"},
                               [&] { output_of(method, int64s({1, 1})); }));
}

TEST(Runner, RefusesWhatWouldExhaustTheWorker) {
  pte::Method vast = running_sum();
  vast.memory_sizes.resize(20, 1 << 29);
  EXPECT_TRUE(test::fails_with(ErrorKind::DoesNotFit, {"beyond the emulator's"},
                               [&] { output_of(vast, float_bytes({1, 2, 3, 4})); }));
  pte::Method endless = running_sum();
  endless.instructions.emplace_back(pte::JumpUnless{endless.add(false), 2});
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"has not ended", "instruction 2"},
                               [&] { output_of(endless, float_bytes({1, 2, 3, 4})); }));
}

TEST(Runner, CanBeStoppedInALoop) {
  pte::Method endless = running_sum();
  endless.instructions.emplace_back(pte::JumpUnless{endless.add(false), 0});
  const Bytes file = pte::write_program({endless});
  std::stop_source stop;
  Runner runner(file, small_npu(), stop.get_token());
  const std::jthread timer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    stop.request_stop();
  });
  EXPECT_TRUE(test::fails_with(ErrorKind::Internal, {"was stopped"},
                               [&] { runner.call({float_bytes({1, 2, 3, 4})}); }));
}

TEST(Runner, KeepsStateAtItsPlannedAddress) {
  const Bytes file = pte::write_program({running_sum()});
  Runner runner(file, small_npu());
  const Bytes x = float_bytes({1, 2, 3, 4});
  EXPECT_EQ(runner.call({x}).at(0), float_bytes({-2, -3, -4, -5}));
  EXPECT_EQ(runner.call({x}).at(0), float_bytes({-3, -5, -7, -9}));
  EXPECT_EQ(runner.observations().planned_bytes.at(1), 48U);
  EXPECT_EQ(runner.observations().unwritten_reads, 0U);
  EXPECT_EQ(runner.cpu_calls().size(), 2U);
}

TEST(Runner, AWrongPlanGivesWrongOutputs) {
  pte::Method method = running_sum();
  std::get<pte::Tensor>(method.values[0]).address->offset = 8;  // Over half of the state.
  EXPECT_EQ(output_of(method, float_bytes({1, 2, 3, 4})), float_bytes({-4, -6, -4, -5}));
  std::get<pte::Tensor>(method.values[0]).address->offset = 56;
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"outside planned region 1"},
                               [&] { output_of(method, float_bytes({1, 2, 3, 4})); }));
}

TEST(Runner, ReportsStateWithoutAFirstValue) {
  pte::Method method = running_sum();
  std::get<pte::Tensor>(method.values[1]).data.reset();
  const Bytes file = pte::write_program({method});
  Runner runner(file, small_npu());
  runner.call({float_bytes({1, 2, 3, 4})});
  EXPECT_EQ(runner.observations().unwritten_reads, 16U);
  EXPECT_EQ(runner.observations().first_unwritten_read, "instruction 0 (aten::add.out)");
}

TEST(Runner, FollowsJumpsAndMoves) {
  for (const bool negates : {false, true}) {
    pte::Method method = running_sum();
    const auto negation = method.instructions.back();
    method.instructions = {pte::JumpUnless{method.add(negates), 3}, negation,
                           pte::JumpUnless{method.add(false), 4}, pte::MoveValue{0, 2}};
    EXPECT_EQ(output_of(method, float_bytes({1, 2, 3, 4})),
              negates ? float_bytes({-1, -1, -1, -1}) : float_bytes({1, 2, 3, 4}));
  }
}

TEST(Runner, NamesWhatItCannotRun) {
  pte::Method method = running_sum();
  std::get<pte::KernelCall>(method.instructions[1]).name = "vendor::fft";
  EXPECT_TRUE(test::fails_with(ErrorKind::Unsupported,
                               {"no such kernel", "instruction 1 (vendor::fft.out)"},
                               [&] { output_of(method, Bytes(16)); }));
  method.instructions = {pte::DelegateCall{{"XnnpackBackend"}, {0, 2}}};
  EXPECT_TRUE(test::fails_with(ErrorKind::Unsupported, {"XnnpackBackend"},
                               [&] { output_of(method, Bytes(16)); }));
}

// The emulator runs inside the worker, so no stream may crash it or keep it busy.
void expect_damage_to_be_contained(std::string_view name) {
  const Npu npu{npu::find_accelerator(name), 1 << 20};
  const ir::Graph graph = test::random_network(
      {.seed = 5, .for_u85 = npu.accelerator.is_u85(), .chains = 4, .layers = 3, .side = 4});
  const Bytes file = test::compile_for_npu(graph, name).pte;
  const pte::Method method = pte::read_method(file);
  const ethos_u::NpuProgram sound = ethos_u::read_delegate_blob(
      std::get<pte::DelegateCall>(method.instructions.at(0)).delegate.data);
  std::vector<Bytes> inputs;
  for (const ethos_u::VelaPort& port : sound.inputs)
    inputs.emplace_back(port.size_bytes(), std::byte{3});
  const std::vector<Bytes> right = call_npu(npu, sound, inputs).outputs;

  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the cases must not vary.
  int noticed = 0;
  for (int trial = 0; trial < 300; ++trial) {
    ethos_u::NpuProgram damaged = sound;
    Bytes& part = trial % 4 == 0 ? damaged.weights : damaged.commands;
    part[random() % part.size()] ^= std::byte{1} << random() % 8;
    try {
      noticed += call_npu(npu, damaged, inputs).outputs != right ? 1 : 0;
    } catch (const Error& error) {
      EXPECT_NE(error.kind(), ErrorKind::Internal) << error.what();
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 100);
}

TEST(Runner, ContainsADamagedStream) {
  expect_damage_to_be_contained("ethos-u65-512");
  expect_damage_to_be_contained("ethos-u85-512");
}

}  // namespace
}  // namespace paddock::runner
