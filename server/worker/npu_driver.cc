// The Ethos-U emulator. It runs inside the worker, and has QEMU time the CPU's part.
#include <condition_variable>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

#include "core/runner/runner.h"
#include "core/runner/tflite_runner.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "server/common/messages.h"
#include "server/worker/driver.h"

namespace paddock::server {
namespace {

// Stops a run when it is cancelled or its time is up.
class Watchdog {
 public:
  Watchdog(Duration limit, const std::stop_token& cancel)
      : on_cancel_(cancel, [this] { stop_.request_stop(); }),
        timer_([this, limit](const std::stop_token& done) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any().wait_for(lock, done, limit, [] { return false; });
          stop_.request_stop();
        }) {}

  std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> on_cancel_;
  std::jthread timer_;
};

RunReply reply_with_fault(v1::Fault::Kind kind, std::string cause) {
  RunReply reply;
  reply.result.mutable_fault()->set_kind(kind);
  reply.result.mutable_fault()->set_cause(std::move(cause));
  return reply;
}

v1::Fault::Kind fault_kind_of(const Error& error) {
  if (error.kind() == ErrorKind::Unsupported) return v1::Fault::UNSUPPORTED;
  return error.kind() == ErrorKind::DoesNotFit ? v1::Fault::NO_ROOM : v1::Fault::JOB;
}

void record_observations(const runner::Observations& seen, v1::Measurements& measurements) {
  for (const auto& [mem_id, bytes] : seen.planned_bytes) {
    v1::RegionObservation& region = *measurements.add_regions();
    region.set_mem_id(mem_id);
    region.set_observed_bytes(bytes);
  }
  const auto count = [&](const char* name, std::uint64_t value) {
    v1::Figure& figure = *measurements.add_counters();
    figure.set_name(name);
    figure.set_value(value);
  };
  count("npu_scratch_observed_bytes", seen.scratch_bytes);
  count("npu_fast_scratch_observed_bytes", seen.fast_scratch_bytes);
  count("npu_weights_observed_bytes", seen.weight_bytes);
  count("unwritten_bytes_read", seen.unwritten_reads);
  if (seen.unwritten_reads == 0) return;
  measurements.add_notes(
      fmt::format("The program read {} that nothing had written, first at {}. On a chip they hold "
                  "whatever was there before.",
                  counted(seen.unwritten_reads, "byte"), seen.first_unwritten_read));
}

// The methods of a .pte that a run calls, in the same memory.
class PteMethods {
 public:
  PteMethods(const v1::RunInput& input, const runner::Npu& npu, const std::stop_token& stop) {
    const auto load = [&](std::uint32_t method) {
      return &runners_.try_emplace(method, bytes_of(input.pte()), npu, stop, method, memory_)
                  .first->second;
    };
    // Loading the main method gives the states their first values.
    first_ = load(0);
    for (const v1::Call& call : input.calls() | std::views::reverse) first_ = load(call.method());
  }

  void choose(std::uint32_t method) { chosen_ = &runners_.at(method); }
  std::vector<Bytes> call(const std::vector<ByteView>& inputs) { return chosen_->call(inputs); }

  const runner::Observations& observations() const { return memory_->observations; }
  // The one whose first call is timed.
  const runner::Runner& first() const { return *first_; }

 private:
  std::shared_ptr<runner::Runner::Memory> memory_ = std::make_shared<runner::Runner::Memory>();
  std::map<std::uint32_t, runner::Runner> runners_;
  runner::Runner* first_ = nullptr;
  runner::Runner* chosen_ = nullptr;
};

class NpuDriver final : public Driver {
 public:
  explicit NpuDriver(Settings& settings) : cpu_(make_qemu_driver(settings)) {}

  v1::Device describe() const override {
    v1::Device device = cpu_->describe();
    device.set_driver(kNpuEmulatorDriver);
    device.clear_cores();
    for (const npu::Accelerator& npu : npu::all_accelerators()) device.add_cores(npu.name());
    return device;
  }

  RunReply run(const RunRequest& request, const std::stop_token& stop) const override {
    const auto start = std::chrono::steady_clock::now();
    runner::Npu npu{npu::find_accelerator(request.core)};
    if (request.input.has_npu_fast_scratch_bytes())
      npu.fast_scratch_bytes = request.input.npu_fast_scratch_bytes();
    const Watchdog watchdog(request.time_limit, stop);
    const ByteView file = bytes_of(request.input.pte());
    std::optional<PteMethods> pte;
    RunReply reply;
    try {
      if (tflite::is_tflite_file(file)) {
        runner::TfliteRunner program(file);
        reply = make_calls(request.input, program, npu.accelerator, watchdog.token());
      } else {
        pte.emplace(request.input, npu, watchdog.token());
        reply = make_calls(request.input, *pte);
      }
    } catch (const Error& error) {
      if (stop.stop_requested()) return reply_with_fault(v1::Fault::FARM, "the run was cancelled");
      if (!watchdog.token().stop_requested())
        return reply_with_fault(fault_kind_of(error), error.what());
      return reply_with_fault(v1::Fault::TIMED_OUT, "the emulated NPU ran past the time limit");
    }
    if (!pte) return reply;
    const std::vector<std::uint64_t>& runs = pte->first().runs();
    reply.result.mutable_measurements()->mutable_layer_runs()->Assign(runs.begin(), runs.end());
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    time_cpu_calls(pte->first().cpu_calls(), request.input.host_core(), request.time_limit - spent,
                   stop, reply.result);
    return reply;
  }

 private:
  template <typename Program>
  static RunReply make_calls(const v1::RunInput& input, Program& program, const auto&... more) {
    RunReply reply;
    for (const v1::Call& call : input.calls()) {
      std::vector<ByteView> inputs;
      for (const std::string& tensor : call.tensors()) inputs.push_back(bytes_of(tensor));
      if constexpr (std::is_same_v<Program, PteMethods>) program.choose(call.method());
      v1::Call& outputs = *reply.output.add_calls();
      for (const Bytes& tensor : program.call(inputs, more...))
        outputs.add_tensors(std::string(text_of(tensor)));
    }
    record_observations(program.observations(), *reply.result.mutable_measurements());
    return reply;
  }

  // The outputs are right whether or not this succeeds, so a program that cannot be timed only gets
  // a note. A kernel in a loop takes each time what it took at first.
  void time_cpu_calls(std::span<const runner::CpuCall> calls, const std::string& core,
                      Duration time_limit, const std::stop_token& stop,
                      v1::RunResult& result) const {
    if (std::ranges::none_of(calls, &runner::CpuCall::graph)) return;
    const auto leave_untimed = [&](std::string_view why) {
      result.mutable_measurements()->add_notes(
          fmt::format("The portable kernels could not be timed on {}: {}", core, why));
    };
    runner::CpuProgram program;
    try {
      program = runner::cpu_program_for(calls, find_target(core));
    } catch (const Error& error) {
      return leave_untimed(error.what());
    }
    RunRequest request{.core = core, .time_limit = std::max(time_limit, Duration(1))};
    request.input.set_payload(std::string(text_of(program.payload)));
    v1::Call& inputs = *request.input.add_calls();
    for (const ir::Tensor& input : program.inputs)
      inputs.add_tensors(std::string(text_of(input.bytes())));

    const v1::RunResult timed = cpu_->run(request, stop).result;
    if (timed.fault().kind() == v1::Fault::FARM) {
      result = timed;
    } else if (timed.has_fault()) {
      leave_untimed(timed.fault().cause());
    } else {
      std::vector<std::uint64_t> cycles(calls.size());
      for (std::size_t layer = 0; const std::uint64_t count : timed.measurements().layer_cycles()) {
        const std::size_t call = program.call_of_layer.at(layer++);
        cycles.at(call) += count * calls[call].runs;
      }
      result.mutable_measurements()->set_timing_model(timed.measurements().timing_model());
      result.mutable_measurements()->mutable_portable_cycles()->Assign(cycles.begin(),
                                                                       cycles.end());
    }
  }

  std::unique_ptr<Driver> cpu_;
};

}  // namespace

std::unique_ptr<Driver> make_npu_driver(Settings& settings) {
  return std::make_unique<NpuDriver>(settings);
}

}  // namespace paddock::server
