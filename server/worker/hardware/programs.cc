#include "server/worker/hardware/programs.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/support/error.h"
#include "core/support/file.h"
#include "server/worker/firmware_job.h"
#include "server/worker/qemu/diagnosis.h"
#include "server/worker/qemu/job_image.h"

namespace paddock::server {
namespace {

constexpr std::size_t kMaxCommandLine = 255;  // Semihosting cuts off the rest.

RunReply failed(v1::Fault fault) {
  RunReply reply;
  *reply.result.mutable_fault() = std::move(fault);
  return reply;
}

// The first repeat warms the caches and is left out. The layers are those of the median repeat.
void record_measured_cycles(std::vector<std::vector<std::uint64_t>> repeats,
                            v1::Measurements& measurements) {
  const auto total = [](const std::vector<std::uint64_t>& layers) {
    return std::reduce(layers.begin(), layers.end());
  };
  repeats.erase(repeats.begin());
  std::ranges::sort(repeats, {}, total);
  if (total(repeats.front()) == 0) return;  // The counter did not advance.
  const std::vector<std::uint64_t>& median = repeats[(repeats.size() - 1) / 2];
  measurements.set_cycle_source(v1::Profile::MEASURED);
  measurements.set_cycles(total(median));
  measurements.mutable_layer_cycles()->Assign(median.begin(), median.end());
  v1::CycleSpread& spread = *measurements.mutable_spread();
  spread.set_repeats(repeats.size());
  spread.set_min(total(repeats.front()));
  spread.set_median(total(median));
  spread.set_max(total(repeats.back()));
}

void record_runner_figures(const RunnerLog& log, CpuTiming timing, v1::Measurements& measurements) {
  const auto whole = timing == CpuTiming::Real ? log.cpu_cycles() : std::nullopt;
  if (const auto cycles = whole ? whole : log.npu_cycles()) {
    measurements.set_cycles(*cycles);
    measurements.set_npu_cycles_only(!whole);
    measurements.set_cycle_source(timing == CpuTiming::Real ? v1::Profile::MEASURED
                                                            : v1::Profile::SIMULATED);
  }
  for (const auto& [name, value] : log.counters()) {
    v1::Figure& counter = *measurements.add_counters();
    counter.set_name(name);
    counter.set_value(value);
  }
}

// Returns the runner's command line.
std::string write_inputs(const v1::Call& call, const std::filesystem::path& folder) {
  std::string command_line = "executor_runner -m program.pte -o out";
  for (int i = 0; i < call.tensors_size(); ++i) {
    const std::string name = fmt::format("i{}.bin", i);
    write_file(folder / name, bytes_of(call.tensors(i)));
    command_line += " -i " + name;
  }
  return command_line;
}

// Takes each file away, so that none can pass for an output of the next call.
std::optional<v1::Fault> take_outputs(const v1::RunInput& input,
                                      const std::filesystem::path& folder, v1::Call& call) {
  for (int i = 0; i < input.output_bytes_size(); ++i) {
    const std::filesystem::path path = folder / fmt::format("out-{}.bin", i);
    std::error_code missing;
    const std::uint64_t size = std::filesystem::file_size(path, missing);
    if (missing) {
      return make_fault(
          v1::Fault::FARM,
          fmt::format("the runner wrote no out-{}.bin; build it with semihosting", i));
    }
    if (size != input.output_bytes(i)) {
      return make_fault(v1::Fault::JOB,
                        fmt::format("the runner wrote {} bytes for output {}, not {}", size, i,
                                    input.output_bytes(i)));
    }
    call.add_tensors(std::string(text_of(read_file(path))));
    std::filesystem::remove(path);
  }
  return std::nullopt;
}

// The firmware has the last word on room, but a job that plainly has none is not worth an erase.
std::optional<v1::Fault> find_no_room(const qemu::Job& job, const Mailbox& mailbox,
                                      const PayloadStore& store) {
  if (job.payload.size() > store.capacity) {
    return make_fault(v1::Fault::NO_ROOM,
                      fmt::format("the model takes {} bytes of flash, and the device has {} for it",
                                  job.payload.size(), store.capacity));
  }
  const runtime::Payload payload(job.payload.data());
  for (std::uint32_t index = 0; const runtime::Arena& arena : payload.all_arenas()) {
    const std::size_t region = arena.mem_id == 2 || arena.mem_id == 3 ? arena.mem_id - 1 : 0;
    if (arena.size > mailbox.region_bytes.at(region)) {
      return to_fault(
          *qemu::diagnose({.verdict = firmware::Verdict::NoRoom, .detail = index}, payload));
    }
    ++index;
  }
  return std::nullopt;
}

}  // namespace

v1::Fault make_fault(v1::Fault::Kind kind, std::string cause) {
  v1::Fault fault;
  fault.set_kind(kind);
  fault.set_cause(std::move(cause));
  return fault;
}

v1::Fault timeout_fault(const RunRequest& request, const Deadline& deadline) {
  return to_fault(qemu::given_up(request.time_limit, deadline.stop));
}

Mailbox::Mailbox(const Image& firmware, std::uint32_t uart)
    : address(firmware.address_of("mailbox_start")),
      capacity(firmware.address_of("mailbox_end") - address),
      job_done(firmware.address_of("job_done")),
      uart(uart),
      region_bytes{firmware.range_of("slow").size, firmware.range_of("slow2").size,
                   firmware.range_of("fast").size} {
  if (region_bytes[0] == 0) region_bytes[0] = capacity;
}

RunReply run_firmware(const RunRequest& request, const Mailbox& mailbox, CpuTiming timing,
                      const FirmwareLaunch& launch, const std::optional<PayloadStore>& store) {
  qemu::Job job = to_job(request);
  job.repeats = timing == CpuTiming::Real ? std::max(request.repeats, 1U) + 1 : 1;
  auto layout = qemu::lay_out(job, mailbox.capacity, !store);
  if (!layout) return failed(to_fault(layout.error()));
  layout->uart_address = mailbox.uart;
  if (store) {
    if (auto fault = find_no_room(job, mailbox, *store)) return failed(*std::move(fault));
    layout->payload_offset = store->put(job.payload) - mailbox.address;
  }

  Bytes contents(layout->size);
  qemu::write_job(job, *layout, contents);
  const std::optional<v1::Fault> interruption = launch(contents);
  ensure(contents.size() == layout->size, "the device returned {} of the job's {} bytes",
         contents.size(), layout->size);
  const firmware::Response response = qemu::read_response(contents);
  if (response.verdict == firmware::Verdict::Finished) {
    const qemu::Measurements found = qemu::read_measurements(job, *layout, contents);
    RunReply reply = to_reply(found);
    if (timing == CpuTiming::Real) {
      record_measured_cycles(found.repeat_cycles, *reply.result.mutable_measurements());
    }
    return reply;
  }
  const runtime::Payload payload = qemu::payload_for(job, 0);
  v1::Fault fault =
      make_fault(v1::Fault::FARM,
                 "the firmware did not take the job; if it is of another release, build it again");
  if (const auto verdict = qemu::diagnose(response, payload)) {
    fault = to_fault(*verdict);
  } else if (interruption && (response.verdict == firmware::Verdict::Running ||
                              interruption->kind() == v1::Fault::FARM)) {
    fault = *interruption;
  }
  if (response.step < payload.steps().size()) fault.set_layer(response.step);
  return failed(std::move(fault));
}

std::optional<v1::Fault> find_wrapped_counter(const RunRequest& request,
                                              const v1::Measurements& measurements,
                                              Duration run_time,
                                              std::optional<std::uint64_t> clock_hz) {
  constexpr std::uint64_t kFastestClockHz = 1'000'000'000;
  constexpr double kMostOfAWrap = 0.75 * 0x1p32;
  if (!measurements.has_cycles()) return std::nullopt;
  // The first call runs as a warm-up and then as each repeat, and every other call once.
  const double seconds =
      in_seconds(run_time) / (measurements.spread().repeats() + request.input.calls_size());
  const double passed = seconds * static_cast<double>(clock_hz.value_or(kFastestClockHz));
  if (passed - static_cast<double>(measurements.cycles()) < kMostOfAWrap) return std::nullopt;
  return make_fault(
      v1::Fault::JOB,
      fmt::format("an inference took {:.1f} s and the board counted {} cycles, so a layer may have "
                  "taken more than the 2^32 that its counter holds; {}",
                  seconds, measurements.cycles(),
                  clock_hz ? "split that layer, or run on QEMU"
                           : "give the device its \"clock_hz\" in the worker file"));
}

RunReply run_stock_runner(const RunRequest& request, const RunnerBuild& runner,
                          const std::filesystem::path& folder, CpuTiming timing,
                          const RunnerLaunch& launch) {
  if (auto fault = runner.why_not(request)) return failed(*fault);
  write_file(folder / "program.pte", bytes_of(request.input.pte()));
  RunReply reply;
  for (const v1::Call& call : request.input.calls()) {
    const std::string command_line = write_inputs(call, folder);
    if (command_line.size() > kMaxCommandLine) {
      return failed(make_fault(v1::Fault::JOB,
                               fmt::format("{} inputs are too many for the runner's command line",
                                           call.tensors_size())));
    }
    RunnerLog log;
    const std::optional<v1::Fault> interruption = launch(command_line, log);
    if (const auto& fault = log.fault()) return failed(*fault);
    if (!log.is_complete()) {
      return failed(interruption.value_or(
          make_fault(v1::Fault::FARM, "the runner ended without saying that it was complete")));
    }
    if (auto fault = take_outputs(request.input, folder, *reply.output.add_calls()))
      return failed(*fault);
    if (reply.output.calls_size() == 1) {
      v1::Measurements& measurements = *reply.result.mutable_measurements();
      record_runner_figures(log, timing, measurements);
      if (const auto caveat = runner.caveat()) measurements.add_notes(*caveat);
    }
  }
  return reply;
}

}  // namespace paddock::server
