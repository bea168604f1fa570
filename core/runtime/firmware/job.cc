// Runs the job in the mailbox, and measures it.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include "core/runtime/executor.h"
#include "core/runtime/firmware/board.h"
#include "core/runtime/firmware/caches.h"
#include "core/runtime/firmware/counters.h"
#include "core/runtime/firmware/watermark.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::firmware {
namespace {

using runtime::Arena;
using runtime::Executor;
using runtime::Location;
using runtime::Payload;
using runtime::reference::Status;

constexpr std::size_t kGuardBytes = 1024;

template <typename T>
T* in_mailbox(std::uint32_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(&mailbox()) + offset);
}

// Cuts `size` bytes from the front of `free`. Null if there is no room.
std::byte* take(std::span<std::byte>& free, std::size_t size, std::size_t alignment = 1) {
  void* start = free.data();
  std::size_t room = free.size();
  if (std::align(alignment, size, start, room) == nullptr) return nullptr;
  free = free.last(room - size);
  return static_cast<std::byte*>(start);
}

std::span<std::byte>& section_for(const Arena& arena, Sections& free) {
  switch (arena.mem_id) {
    case 2: return free.slow2;
    case 3: return free.fast;
    default: return free.slow;
  }
}

// The guards shrink to let an arena fill its memory, as a plan for a small DTCM does.
std::size_t guard_bytes(const Arena& arena) {
  Sections whole = sections();
  const std::size_t room = section_for(arena, whole).size();
  const std::size_t spare = room - std::min<std::size_t>(room, arena.size);
  return std::min(kGuardBytes, spare / 2 / arena.alignment * arena.alignment);
}

// Gives each arena its memory, painted and between guards.
std::byte** place_arenas(std::span<const Arena> arenas) {
  Sections free = sections();
  auto** starts = reinterpret_cast<std::byte**>(take(free.slow, arenas.size() * sizeof(void*)));
  for (std::size_t index = 0; index < arenas.size(); ++index) {
    const Arena& arena = arenas[index];
    std::span<std::byte>& section = section_for(arena, free);
    const std::size_t guard = guard_bytes(arena);
    const bool guarded = take(section, guard) != nullptr;
    starts[index] = take(section, arena.size, arena.alignment);
    if (!guarded || starts[index] == nullptr || take(section, guard) == nullptr) {
      finish(Verdict::NoRoom, index);
    }
    paint({starts[index] - guard, arena.size + 2 * guard});
  }
  return starts;
}

// Tells the cycle model where each kind of memory is. Unplanned ports count as slow.
void describe_memories(std::span<const std::byte> payload, std::span<const Arena> arenas,
                       std::byte* const* starts) {
  auto& memories = mailbox().model.memories;
  const auto describe = [&](std::uint32_t index, std::span<const std::byte> bytes) {
    memories[index].start = reinterpret_cast<std::uintptr_t>(bytes.data());
    memories[index].size = bytes.size();
  };
  describe(CycleModel::kPayload, payload);
  describe(1, sections().slow);
  for (std::size_t index = 0; index < arenas.size(); ++index) {
    const Arena& arena = arenas[index];
    if (arena.mem_id > 1 && arena.mem_id < memories.size()) {
      describe(arena.mem_id, {starts[index], arena.size});
    }
  }
}

void inspect_arenas(std::span<const Arena> arenas, std::byte* const* starts) {
  auto* observed = in_mailbox<std::uint32_t>(mailbox().request.observed_offset);
  for (std::size_t index = 0; index < arenas.size(); ++index) {
    const std::span<const std::byte> arena(starts[index], arenas[index].size);
    const std::size_t guard = guard_bytes(arenas[index]);
    if (high_water_mark({arena.data() - guard, guard}) > 0 ||
        high_water_mark({arena.data() + arena.size(), guard}) > 0) {
      finish(Verdict::GuardBroken, index);
    }
    observed[index] = high_water_mark(arena);
  }
}

void announce_step(std::uint32_t step) {
  mailbox().response.step = step;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  publish(std::as_bytes(std::span(&mailbox().response, 1)));
}

// Records each step's cost in `costs`, unless that is null.
[[gnu::noinline]] void infer(Payload payload, const Executor& executor, Cost* costs) {
  struct Timed {
    const Executor& executor;
    const runtime::Step& step;
    Status status = Status::Ok;

    static void run(void* self) {
      Timed& timed = *static_cast<Timed*>(self);
      timed.status = timed.executor.run(timed.step);
    }
  };

  constexpr std::uintptr_t kThumbBit = 1;
  mailbox().model.timed_function =
      costs == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(Timed::run) & ~kThumbBit;
  const auto steps = payload.steps();
  auto* runs = in_mailbox<std::uint32_t>(mailbox().request.runs_offset);
  if (costs != nullptr) {
    ++mailbox().model.inference;
    std::fill_n(costs, steps.size(), Cost{});
    std::fill_n(runs, steps.size(), 0);
  }
  const Status status = executor.infer([&](std::uint32_t index) {
    announce_step(index);
    Timed timed{.executor = executor, .step = steps[index]};
    const Cost cost = cost_of(Timed::run, &timed);
    if (costs != nullptr) {
      costs[index].instructions += cost.instructions;
      costs[index].cycles += cost.cycles;
      ++runs[index];
    }
    return timed.status;
  });
  if (status != Status::Ok) finish(Verdict::KernelFailed, static_cast<std::uint32_t>(status));
  announce_step(Response::kNoStep);
}

// Returns the end of the inputs.
const std::byte* load_inputs(Payload payload, const Executor& executor, const std::byte* inputs) {
  for (const Location& location : payload.inputs()) {
    std::memcpy(executor.bytes_at(location).data(), inputs, location.size);
    inputs += location.size;
  }
  return inputs;
}

void infer_and_gauge_stack(Payload payload, const Executor& executor, Cost* costs) {
  const StackGauge stack(stack_limit());
  infer(payload, executor, costs);
  const std::uint32_t depth = stack.depth_bytes();
  mailbox().response.stack_bytes = std::max(mailbox().response.stack_bytes, depth);
}

std::byte* save_outputs(Payload payload, const Executor& executor, std::byte* outputs) {
  for (const Location& location : payload.outputs()) {
    std::memcpy(outputs, executor.bytes_at(location).data(), location.size);
    outputs += location.size;
  }
  return outputs;
}

// A board is timed after a warm-up. On QEMU that doubles the run, so it is spared where filling the
// caches is a small part of a call.
bool needs_warm_caches(std::span<const Cost> costs) {
  constexpr std::uint64_t kLongCall = 1'000'000;
  std::uint64_t instructions = 0;
  for (const Cost& cost : costs) instructions += cost.instructions;
  return instructions > 0 && instructions < kLongCall;
}

void run_calls(Payload whole, std::byte* const* arenas) {
  const Request& request = mailbox().request;
  const auto* methods = in_mailbox<const std::uint8_t>(request.methods_offset);
  Payload payload = whole.method(methods[0]);
  Executor executor(payload, arenas, runtime::kAllKernels.data());
  const std::byte* inputs = nullptr;
  for (std::uint32_t repeat = 0; repeat < request.repeats; ++repeat) {
    executor.reset();
    inputs = load_inputs(payload, executor, in_mailbox<std::byte>(request.inputs_offset));
    // Painting the stack would empty the data cache, so only the warm-up does it.
    const auto run = repeat == 0 ? infer_and_gauge_stack : infer;
    run(payload, executor,
        in_mailbox<Cost>(request.costs_offset) + repeat * payload.steps().size());
  }
  if (Cost* costs = in_mailbox<Cost>(request.costs_offset);
      needs_warm_caches({costs, payload.steps().size()})) {
    executor.reset();
    load_inputs(payload, executor, in_mailbox<std::byte>(request.inputs_offset));
    infer(payload, executor, costs);
  }
  std::byte* outputs =
      save_outputs(payload, executor, in_mailbox<std::byte>(request.outputs_offset));
  for (std::uint32_t later = 1; later < request.calls; ++later) {
    payload = whole.method(methods[later]);
    executor = executor.for_payload(payload, arenas);
    inputs = load_inputs(payload, executor, inputs);
    infer_and_gauge_stack(payload, executor, nullptr);
    outputs = save_outputs(payload, executor, outputs);
  }
}

}  // namespace

void serve_job() {
  const Request& request = mailbox().request;
  mailbox().response.verdict = Verdict::Running;
  start_counters();

  const std::span bytes(in_mailbox<const std::byte>(request.payload_offset), request.payload_size);
  if (const auto defect = runtime::find_defect(bytes); defect != runtime::Defect::None) {
    finish(Verdict::BadPayload, static_cast<std::uint32_t>(defect));
  }
  make_executable(bytes);
  const Payload payload(bytes.data());
  std::byte** arenas = place_arenas(payload.all_arenas());
  describe_memories(bytes, payload.all_arenas(), arenas);
  run_calls(payload, arenas);
  inspect_arenas(payload.all_arenas(), arenas);
  finish(Verdict::Finished);
}

}  // namespace paddock::firmware
