#include "tests/core/backends/cortex_m/kernel_cases.h"

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "core/backends/cortex_m/codegen/generator.h"
#include "core/backends/cortex_m/payload_writer.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/unplanned_program.h"
#include "tests/core/backends/cortex_m/on_target.h"

namespace paddock::test {
namespace {

using ir::Value;
using runtime::Kernel;

// The planner overlaps tensors only where that pays. This plan mostly does wherever a step allows
// it with an input, as tightly as is allowed, and at addresses with no more alignment than is asked
// for. One of `guards` follows each tensor that a step writes.
memory::Plan tightest_plan(const memory::Workload& workload,
                           std::span<const memory::TensorId> guards, Cases& cases) {
  memory::Plan plan{.addresses = {workload.tensors.size(), std::nullopt}};
  std::uint64_t end = 0;
  const auto place = [&](memory::TensorId id, std::uint64_t margin) {
    const memory::Tensor& tensor = workload.tensors[id];
    if (plan.addresses[id] || tensor.role == memory::Role::Constant) return;
    const std::uint64_t offset = ((end + margin) / tensor.alignment + 1) * tensor.alignment;
    plan.addresses[id] = {.offset = offset};
    end = offset + tensor.size_bytes;
  };
  const auto add_guard = [&] {
    if (guards.empty()) return;
    plan.addresses[guards.front()] = {.offset = end};
    end += workload.tensors[guards.front()].size_bytes;
    guards = guards.subspan(1);
  };

  for (const memory::Step& step : workload.steps) {
    plan.order.push_back(plan.order.size());
    const memory::TensorId result = step.writes.front().tensor;
    std::vector<memory::Overlap> choices = step.overlaps;
    for (const memory::TensorId operand : step.in_place) choices.push_back({operand, 0});
    std::erase_if(choices, [&](const memory::Overlap& choice) {
      return workload.tensors[choice.operand].role != memory::Role::Input;
    });
    if (!choices.empty() && !cases.one_in(4)) {
      const auto [operand, distance] = choices[cases.between(0, std::ssize(choices) - 1)];
      place(operand, workload.tensors[result].size_bytes + distance + sizeof(float));
      const std::uint64_t offset = plan.addresses[operand]->offset - distance;
      plan.addresses[result] = {.offset = offset - offset % workload.tensors[result].alignment};
      end = std::max(end, plan.addresses[result]->offset + workload.tensors[result].size_bytes);
    }
    for (const memory::Access& access : step.writes) {
      place(access.tensor, 0);
      add_guard();
    }
    for (const memory::Access& access : step.reads) place(access.tensor, 0);
  }
  plan.map.regions = {{.name = "slow", .used_bytes = end}};
  return plan;
}

struct Check {
  int count = 0;
  std::vector<Kernel> kernels;
  bool rounds_twice = false;
  cortex_m::codegen::Generator* generator = nullptr;
  std::span<const char* const> cores = kBuilds;
};

void check(const Check& asked, const std::function<Value(Cases&)>& make_case) {
  const auto& [count, kernels, rounds_twice, generator, cores] = asked;
  Cases cases(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1,
              rounds_twice);
  for (int index = 0; index < count; ++index) cases.output(make_case(cases));
  // Guards are inputs that become outputs last of all, so a write past a tensor shows in them.
  const int guards = 2 * count;
  for (int index = 0; index < guards; ++index) cases.output(cases.input({16}));
  const ir::Graph& graph = cases.graph();
  const std::vector<cortex_m::Selection> selections =
      cortex_m::select_tasks(graph, cortex_m::Fusion(graph, true, generator));

  std::int64_t tuned = 0;
  for (const Kernel kernel : kernels) {
    const auto calls =
        std::ranges::count(selections, kernel, [](const auto& one) { return one.task.kernel; });
    EXPECT_GT(calls, 0) << name_of(kernel);
    tuned += calls;
  }
  EXPECT_GE(tuned, count * 9 / 10);

  const cortex_m::UnplannedProgram unplanned = cortex_m::make_unplanned_program(graph, selections);
  const memory::Plan plan =
      tightest_plan(unplanned.workload, std::span(unplanned.inputs).last(guards), cases);
  const Bytes payload = cortex_m::write_payload(unplanned, plan, {{.name = "slow"}});
  const Calls inputs = {cases.draw_inputs()};
  for (const char* core : cores) {
    EXPECT_LE(expect_right_outputs(graph, payload, inputs, core).stack_bytes, 2048U);
  }
}

}  // namespace

void check_cases(int count, std::initializer_list<Kernel> kernels,
                 const std::function<Value(Cases&)>& make_case) {
  check({count, kernels}, make_case);
}

void check_double_rounding(int count, std::initializer_list<Kernel> kernels,
                           const std::function<Value(Cases&)>& make_case) {
  std::vector<Kernel> twins;
  for (const Kernel kernel : kernels) {
    const auto& names = runtime::kKernelNames;
    const auto* twin = std::ranges::find(names, std::string(name_of(kernel)) + "_double_round");
    twins.push_back(twin == names.end() ? kernel : static_cast<Kernel>(twin - names.begin()));
  }
  check({count, twins, true}, make_case);
}

void check_generated(int count, std::initializer_list<Kernel> kernels, const Route& route,
                     const std::function<Value(Cases&)>& make_case) {
  const Target target = find_target(route.target);
  for (const bool rounds_twice : {false, true}) {
    cortex_m::codegen::Generator generator(target, {.goal = route.goal, .winograd_pixels = 1});
    check({count, kernels, rounds_twice, &generator, {&route.core, 1}}, make_case);
  }
}

Geometry::Geometry(Cases& cases, std::int64_t channels, bool dilate, ir::Dtype dtype)
    : input{cases.one_of({1, 1, 2, 3})} {
  while (kernel.size() < 2) {
    const std::int64_t taps = cases.one_of({1, 1, 2, 3, 3, 3, 5, 7});
    const std::int64_t dilation = dilate ? cases.one_of({1, 1, 1, 1, 2, 3}) : 1;
    const std::int64_t stride = cases.one_of({1, 1, 1, 2, 2, 3});
    const std::int64_t max_pad = cases.one_in(3) ? 0 : taps - (dilate ? 0 : 1);
    const std::int64_t before = cases.between(0, max_pad);
    const std::int64_t after = cases.between(0, max_pad);
    const std::int64_t size =
        cases.between(0, 7) * stride + (taps - 1) * dilation + 1 - before - after;
    if (size < 1) continue;
    input.push_back(size);
    kernel.push_back(taps);
    conv.pad.insert(conv.pad.end(), {before, after});
    conv.stride.push_back(stride);
    conv.dilation.push_back(dilation);
  }
  input.push_back(channels);
  conv.input_zp = cases.zero_point(dtype);
}

std::int64_t draw_channels(Cases& cases) {
  return cases.one_in(2) ? cases.one_of({1, 3, 8, 16, 32}) : cases.between(1, 21);
}

ir::Shape draw_shape(Cases& cases) {
  ir::Shape shape(cases.between(1, 4));
  std::ranges::generate(shape, [&] { return cases.between(1, 5); });
  shape.back() =
      shape.size() < 3 && cases.one_in(4) ? cases.between(60, 300) : cases.between(1, 37);
  return shape;
}

ir::Shape draw_broadcast(Cases& cases, ir::Shape shape) {
  if (cases.one_in(2)) return shape;
  for (std::int64_t& size : shape) size = cases.one_in(2) ? 1 : size;
  return shape;
}

ir::Dtype draw_dtype(Cases& cases) {
  return std::array{ir::Dtype::Int8, ir::Dtype::Int16, ir::Dtype::Float32}.at(cases.between(0, 2));
}

}  // namespace paddock::test
