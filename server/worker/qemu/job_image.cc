#include "server/worker/qemu/job_image.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include <fmt/core.h>

#include "core/runtime/payload.h"

namespace paddock::qemu {
namespace {

using runtime::Location;
using runtime::Payload;

std::unexpected<Fault> refuse(std::string cause, FaultKind kind = FaultKind::Job) {
  return std::unexpected(Fault{.kind = kind, .cause = std::move(cause)});
}

std::uint64_t total_size(std::span<const Location> tensors) {
  return std::transform_reduce(tensors.begin(), tensors.end(), std::uint64_t{0}, std::plus(),
                               [](const Location& tensor) { return tensor.size; });
}

bool suits(const Call& call, std::span<const Location> tensors) {
  return std::ranges::equal(call, tensors, {}, &Bytes::size, &Location::size);
}

template <typename T>
std::vector<T> read_array(ByteView memory, std::uint32_t offset, std::size_t count) {
  std::vector<T> values(count);
  std::ranges::copy(memory.subspan(offset, count * sizeof(T)),
                    reinterpret_cast<std::byte*>(values.data()));
  return values;
}

}  // namespace

std::expected<firmware::Request, Fault> lay_out(const Job& job, std::size_t capacity,
                                                bool holds_payload) {
  if (const auto defect = runtime::find_defect(job.payload); defect != runtime::Defect::None) {
    return refuse(fmt::format("the payload {}", describe(defect)));
  }
  const Payload payload(job.payload.data());
  const auto is_suitable = [&](const Call& call) { return suits(call, payload.inputs()); };
  if (job.inputs.empty() || !std::ranges::all_of(job.inputs, is_suitable)) {
    return refuse("the inputs do not have the number and the sizes that the payload takes");
  }

  std::uint64_t end = sizeof(firmware::Mailbox);
  const auto reserve = [&](std::uint64_t size) {
    const std::uint64_t start = (end + runtime::kAlignment - 1) & ~(runtime::kAlignment - 1ULL);
    end = start + size;
    return static_cast<std::uint32_t>(start);
  };
  const std::uint64_t calls = job.inputs.size();
  const std::uint32_t repeats = std::max(job.repeats, 1U);
  firmware::Request request{
      .calls = static_cast<std::uint32_t>(calls),
      .repeats = repeats,
      .payload_offset = reserve(holds_payload ? job.payload.size() : 0),
      .payload_size = static_cast<std::uint32_t>(job.payload.size()),
      .inputs_offset = reserve(calls * total_size(payload.inputs())),
      .outputs_offset = reserve(calls * total_size(payload.outputs())),
      .costs_offset = reserve(repeats * payload.steps().size() * sizeof(firmware::Cost)),
      .observed_offset = reserve(payload.arenas().size() * sizeof(std::uint32_t)),
      .runs_offset = reserve(payload.steps().size() * sizeof(std::uint32_t))};
  if (end > capacity) {
    return refuse(fmt::format("the device has no room for the model's data with the inputs and "
                              "outputs of {} call{}: they take {} bytes, and it has {}",
                              calls, calls == 1 ? "" : "s", end, capacity),
                  FaultKind::NoRoom);
  }
  request.size = static_cast<std::uint32_t>(end);
  return request;
}

void write_job(const Job& job, const firmware::Request& request, std::span<std::byte> memory) {
  const firmware::Mailbox mailbox{.request = request};
  std::memcpy(memory.data(), &mailbox, sizeof(mailbox));
  if (request.payload_offset < request.size) {
    std::ranges::copy(job.payload, memory.begin() + request.payload_offset);
  }
  auto next = memory.begin() + request.inputs_offset;
  for (const Call& call : job.inputs) {
    for (const Bytes& input : call) next = std::ranges::copy(input, next).out;
  }
}

firmware::Response read_response(ByteView memory) {
  return read_array<firmware::Mailbox>(memory, 0, 1).front().response;
}

Measurements read_measurements(const Job& job, const firmware::Request& request, ByteView memory) {
  const Payload payload(job.payload.data());
  Measurements result{.stack_bytes = read_response(memory).stack_bytes};

  std::uint32_t next = request.outputs_offset;
  result.outputs.resize(request.calls);
  for (Call& call : result.outputs) {
    for (const Location& output : payload.outputs()) {
      call.push_back(read_array<std::byte>(memory, next, output.size));
      next += output.size;
    }
  }

  const std::size_t steps = payload.steps().size();
  const auto costs =
      read_array<firmware::Cost>(memory, request.costs_offset, request.repeats * steps);
  result.layer_runs = read_array<std::uint32_t>(memory, request.runs_offset, steps);
  result.repeat_cycles.resize(request.repeats);
  for (std::size_t index = 0; index < costs.size(); ++index) {
    result.repeat_cycles[index / steps].push_back(costs[index].cycles);
    if (index >= steps) continue;
    result.layer_instructions.push_back(costs[index].instructions);
    result.instructions += costs[index].instructions;
  }

  const auto arenas = payload.arenas();
  const auto observed = read_array<std::uint32_t>(memory, request.observed_offset, arenas.size());
  for (std::size_t index = 0; index < arenas.size(); ++index) {
    if (arenas[index].mem_id == runtime::Arena::kUnplanned) continue;
    result.regions.push_back({.mem_id = arenas[index].mem_id, .observed_bytes = observed[index]});
  }
  return result;
}

}  // namespace paddock::qemu
