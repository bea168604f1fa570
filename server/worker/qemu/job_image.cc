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

runtime::Defect find_defect_in_methods(ByteView bytes) {
  for (;; bytes = bytes.subspan(runtime::kHeaderStride)) {
    if (const auto defect = runtime::find_defect(bytes); defect != runtime::Defect::None)
      return defect;
    const std::uint32_t later = Payload(bytes.data()).header().later_methods;
    if (later == 0) return runtime::Defect::None;
    const bool fits = later <= UINT8_MAX && (later + 1) * runtime::kHeaderStride <= bytes.size();
    if (!fits || Payload(bytes.data()).method(1).header().later_methods != later - 1)
      return runtime::Defect::OutOfBounds;
  }
}

}  // namespace

Payload payload_for(const Job& job, std::size_t call) {
  return Payload(job.payload.data()).method(job.methods.empty() ? 0 : job.methods.at(call));
}

std::expected<firmware::Request, Fault> lay_out(const Job& job, std::size_t capacity,
                                                bool holds_payload) {
  if (const auto defect = find_defect_in_methods(job.payload); defect != runtime::Defect::None) {
    return refuse(fmt::format("the payload {}", describe(defect)));
  }
  const Payload whole(job.payload.data());
  if (std::ranges::any_of(job.methods, [&](auto method) { return method >= whole.method_count(); }))
    return refuse("a call is to a method that the payload lacks");
  bool are_suitable = !job.inputs.empty();
  std::uint64_t input_bytes = 0;
  std::uint64_t output_bytes = 0;
  for (std::size_t call = 0; call < job.inputs.size(); ++call) {
    const Payload method = payload_for(job, call);
    are_suitable &= suits(job.inputs[call], method.inputs());
    input_bytes += total_size(method.inputs());
    output_bytes += total_size(method.outputs());
  }
  if (!are_suitable)
    return refuse("the inputs do not have the number and the sizes that the payload takes");
  const Payload payload = payload_for(job, 0);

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
      .inputs_offset = reserve(input_bytes),
      .outputs_offset = reserve(output_bytes),
      .costs_offset = reserve(repeats * payload.steps().size() * sizeof(firmware::Cost)),
      .observed_offset = reserve(whole.all_arenas().size() * sizeof(std::uint32_t)),
      .runs_offset = reserve(payload.steps().size() * sizeof(std::uint32_t)),
      .methods_offset = reserve(calls)};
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
  for (std::size_t at = request.methods_offset; const std::uint32_t method : job.methods)
    memory[at++] = static_cast<std::byte>(method);
  auto next = memory.begin() + request.inputs_offset;
  for (const Call& call : job.inputs) {
    for (const Bytes& input : call) next = std::ranges::copy(input, next).out;
  }
}

firmware::Response read_response(ByteView memory) {
  return read_array<firmware::Mailbox>(memory, 0, 1).front().response;
}

Measurements read_measurements(const Job& job, const firmware::Request& request, ByteView memory) {
  const Payload payload = payload_for(job, 0);
  Measurements result{.stack_bytes = read_response(memory).stack_bytes};

  std::uint32_t next = request.outputs_offset;
  result.outputs.resize(request.calls);
  for (std::size_t index = 0; Call & call : result.outputs) {
    for (const Location& output : payload_for(job, index++).outputs()) {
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
