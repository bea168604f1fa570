// A board behind any GDB server. Each run has a GDB of its own, and starts and ends with a reset,
// so nothing that one job does to the board or to the connection reaches the next.
#include <algorithm>
#include <utility>

#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/target/target.h"
#include "server/common/messages.h"
#include "server/worker/driver.h"
#include "server/worker/firmware_job.h"
#include "server/worker/hardware/flash.h"
#include "server/worker/hardware/probe.h"
#include "server/worker/hardware/programs.h"
#include "server/worker/hardware/semihosting.h"

namespace paddock::server {
namespace {

using Commands = std::vector<std::string>;

constexpr Duration kBootTime = std::chrono::seconds(10);
constexpr Duration kConsoleInterval{50};
constexpr Duration kConsoleDelay{500};  // How far a UART's lines may lag behind the core.
// Half of the 10,000 erases that a microcontroller's flash is commonly rated for.
constexpr std::uint64_t kDefaultMaxErases = 5000;

struct Board {
  std::string preset;  // May be empty.
  std::string core;
  ProbeSettings probe;
  Image image;
  Commands setup;
  std::optional<std::uint64_t> clock_hz;

  // For Paddock's firmware.
  std::optional<WeightsArea> weights;  // Absent if they go in RAM.
  std::uint64_t max_erases = kDefaultMaxErases;

  // For ExecuTorch's runner.
  std::optional<RunnerBuild> runner;
  Commands console;  // The words of a program that prints the board's console; may be empty.
  Readable readable;
};

std::string read_core(Settings& settings, const std::string& preset) {
  if (!preset.empty()) {
    if (settings.has("core")) throw bad_input(R"("core" has no effect beside "preset")");
    const Target target = find_target(preset);
    if (target.clock_hz) return target.core;
    throw bad_input("{} is no board preset", preset).remedy(R"(Give a bare core as "core".)");
  }
  std::string core = builtin_spelling(settings.text("core"));
  if (core.empty() || std::ranges::count(builtin_targets(), core, &Target::core) == 0) {
    throw bad_input("no target has the core \"{}\"", core)
        .remedy("Give one such as cortex-m4 or ethos-u55-128; `paddock targets` lists them.");
  }
  return core;
}

std::filesystem::path read_firmware(Settings& settings, const std::string& preset) {
  if (preset.empty() || settings.has("firmware")) return settings.path("firmware");
  std::filesystem::path port = qemu::installed_emulator().folder / (preset + ".elf");
  if (std::filesystem::exists(port)) return port;
  throw bad_input("Paddock has no firmware for {}", preset).remedy(R"(Give yours as "firmware".)");
}

std::optional<WeightsArea> read_weights(Settings& settings, const Image& firmware) {
  const std::optional<WeightsArea> area = WeightsArea::of(firmware);
  const std::string place = settings.text("weights", area ? "flash" : "ram");
  if (place == "ram") return std::nullopt;
  if (place != "flash") throw bad_input(R"("weights" must be "flash" or "ram")");
  if (area) return area;
  throw bad_input("{} has no flash for weights", firmware.path().string())
      .remedy("Link it as a port, with a WEIGHTS region.");
}

void read_runner(Settings& settings, Board& board) {
  board.image.address_of("_exit");
  board.runner.emplace(board.image, settings);
  board.console = settings.texts("console");
  if (!board.console.empty()) board.console.front() = settings.program(board.console.front());
  board.readable = read_confinement(settings, {board.probe.gdb, board.image.path()});
  for (const std::string& command : board.setup) {
    if (!command.contains("semihosting")) continue;
    throw bad_input(R"("setup" has "{}", but the worker serves semihosting itself)", command)
        .remedy("Remove it, and leave semihosting off in the GDB server.");
  }
}

Board read_board(Settings& settings) {
  const std::string preset = builtin_spelling(settings.text("preset", ""));
  const std::string core = read_core(settings, preset);
  Board board{
      .preset = preset,
      .core = core,
      .probe = {.gdb = settings.program(settings.text("gdb", "gdb-multiarch")),
                .server = settings.text("server"),
                .reset = settings.has("reset") ? settings.texts("reset")
                                               : Commands{"monitor reset halt"}},
      .image = Image(is_npu(core) ? settings.path("runner") : read_firmware(settings, preset)),
      .setup = settings.texts("setup")};
  if (is_npu(core)) {
    read_runner(settings, board);
  } else {
    board.image.address_of("await_job");
    board.weights = read_weights(settings, board.image);
    if (board.weights) board.max_erases = settings.number("max_erases", kDefaultMaxErases);
  }
  if (settings.has("clock_hz")) board.clock_hz = settings.frequency("clock_hz");
  if (board.clock_hz == 0) throw bad_input("\"clock_hz\" is 0");
  return board;
}

// One connection to the board. Its time limit counts only while the board runs the job.
class BoardRun {
 public:
  BoardRun(const Board& board, Flash& flash, const RunRequest& request, const std::stop_token& stop)
      : board_(board),
        flash_(flash),
        request_(request),
        stop_(stop),
        time_left_(request.time_limit),
        workspace_(board.readable),
        probe_(board.probe, workspace_, [this](std::string_view line) { hear(line); }, stop) {}

  RunReply run() {
    RunReply reply;
    try {
      probe_.connect(board_.image);
      reply = board_.runner ? run_runner() : run_own_firmware();
      if (reply.result.has_measurements()) annotate(*reply.result.mutable_measurements());
    } catch (const Error& error) {
      *reply.result.mutable_fault() = make_fault(v1::Fault::FARM, error.cause());
    }
    try {
      probe_.disconnect();
    } catch (const Error& error) {
      log_.add(error.cause());  // The result stands, and the next run begins with a reset anyway.
    }
    reply.result.set_log(log_.text());
    return reply;
  }

 private:
  // The known-answer job's cycles do not count, and it may be tried again and again.
  bool uses_flash() const { return board_.weights && !request_.is_trial; }

  std::optional<std::uint64_t> clock_hz() const {
    return started_clock_hz_ > 0 ? started_clock_hz_ : board_.clock_hz;
  }

  void hear(std::string_view line) {
    log_.add(line);
    if (runner_log_) runner_log_->read(line);
  }

  RunReply run_own_firmware() {
    const Mailbox mailbox(board_.image);
    std::optional<PayloadStore> store;
    if (uses_flash()) {
      store = {.capacity = board_.weights->capacity(), .put = [&](ByteView payload) {
                 probe_.reset();
                 return flash_.install(probe_, *board_.weights, payload);
               }};
    }
    RunReply reply = run_firmware(
        request_, mailbox, CpuTiming::Real,
        [&](Bytes& contents) { return launch(mailbox, contents); }, store);
    if (auto fault = find_wrapped_counter(request_, reply.result.measurements(),
                                          request_.time_limit - time_left_, clock_hz())) {
      *reply.result.mutable_fault() = *std::move(fault);
    }
    return reply;
  }

  RunReply run_runner() {
    return run_stock_runner(
        request_, *board_.runner, workspace_.folder(), CpuTiming::Real,
        [&](const std::string& command_line, RunnerLog& log) { return launch(command_line, log); });
  }

  void install_image() {
    probe_.reset();
    flash_.install(probe_);
  }

  void set_up() {
    for (const std::string& command : board_.setup) probe_.type(command);
  }

  // The board boots as it would alone, through its boot ROM if it has one.
  void boot_firmware() {
    const Deadline deadline = Deadline::of(std::min(kBootTime, request_.time_limit), stop_);
    if (!probe_.run_to(board_.image.address_of("await_job"), deadline)) {
      throw internal_error(
          "the firmware did not start, and the core is at {}; check that the "
          "firmware is for this board, and that the board boots from its flash",
          probe_.program_counter());
    }
    started_clock_hz_ =
        probe_.evaluate(fmt::format("*(unsigned*){}", board_.image.address_of("core_clock_hz")));
  }

  std::optional<v1::Fault> launch(const Mailbox& mailbox, Bytes& contents) {
    if (!uses_flash()) install_image();
    set_up();
    boot_firmware();
    probe_.write(mailbox.address, contents);
    auto interruption = run_job_to(mailbox.job_done);
    if (!stop_.stop_requested()) {
      contents = probe_.read({mailbox.address, static_cast<std::uint32_t>(contents.size())});
    }
    return interruption;
  }

  std::optional<v1::Fault> launch(const std::string& command_line, RunnerLog& log) {
    install_image();
    set_up();
    std::optional<Session> console;
    if (!board_.console.empty()) console.emplace(Launch{.command = board_.console});
    const auto has_said_all = [&](Duration wait) {
      const Deadline deadline = Deadline::of(wait, stop_);
      while (const auto line = console ? console->read_line(deadline) : std::nullopt) hear(*line);
      return runner_log_->fault().has_value();
    };
    Semihosting semihosting(probe_, workspace_.folder(), command_line,
                            [this](std::string_view line) { hear(line); });
    runner_log_.emplace();
    auto interruption = run_job_to(board_.image.address_of("_exit"),
                                   {.is_done = [&] { return has_said_all(kConsoleInterval); },
                                    .handle_trap = [&] { return semihosting.serve(); }});
    has_said_all(kConsoleDelay);
    log = *std::exchange(runner_log_, std::nullopt);
    return interruption;
  }

  // Returns why the job was given up, if it was.
  std::optional<v1::Fault> run_job_to(std::uint32_t address, const Watch& watch = {}) {
    const Deadline deadline = Deadline::of(time_left_, stop_);
    const bool has_arrived = probe_.run_to(address, deadline, watch);
    time_left_ = std::chrono::ceil<Duration>(deadline.time - std::chrono::steady_clock::now());
    if (has_arrived || !deadline.is_over()) return std::nullopt;
    return timeout_fault(request_, deadline);
  }

  // Says where the figures may differ from those of an application on the job's target.
  void annotate(v1::Measurements& measurements) const {
    if (const auto hertz = clock_hz()) measurements.set_clock_hz(*hertz);
    if (const std::string target = target_of(request_).name;
        !board_.preset.empty() && target != board_.preset && target != request_.core) {
      measurements.add_notes(
          fmt::format("The board was {}, and the target is {}. {} chooses a board.", board_.preset,
                      target, option_ref("label")));
    }
    if (!target_of(request_).runtime_variant.empty()) {
      measurements.add_notes(
          "The board ran its firmware's own runtime, whatever the target's float ABI and FPU.");
    }
    if (board_.runner || !uses_flash()) {
      measurements.add_notes(
          "The weights were in RAM. An application that reads them from flash may be slower.");
    }
    if (!board_.runner && started_clock_hz_ == 0) {
      measurements.add_notes(
          "The firmware has no start-up for this chip, so it turned on only the core's own caches, "
          "and left the clock and the flash as it found them.");
    }
  }

  const Board& board_;
  Flash& flash_;
  const RunRequest& request_;
  std::stop_token stop_;
  Duration time_left_;
  Workspace workspace_;
  CappedLog log_;
  std::optional<RunnerLog> runner_log_;  // While ExecuTorch's runner runs.
  Probe probe_;
  std::uint32_t started_clock_hz_ = 0;  // As the firmware's start-up gives it.
};

class BoardDriver final : public Driver {
 public:
  explicit BoardDriver(Settings& settings)
      : board_(read_board(settings)), flash_(board_.image, board_.max_erases) {
    const Workspace workspace(board_.readable);  // Fails at start-up if jobs cannot be confined.
  }

  v1::Device describe() const override {
    v1::Device device;
    device.set_driver("board");
    device.add_cores(board_.core);
    if (!board_.preset.empty()) device.add_labels(board_.preset);
    *device.add_tools() = make_tool(board_.runner ? "runner" : "firmware", board_.image.version());
    return device;
  }

  RunReply run(const RunRequest& request, const std::stop_token& stop) const override {
    board_.image.check_unchanged();
    return BoardRun(board_, flash_, request, stop).run();
  }

 private:
  Board board_;
  mutable Flash flash_;  // A board has one slot.
};

}  // namespace

std::unique_ptr<Driver> make_board_driver(Settings& settings) {
  return std::make_unique<BoardDriver>(settings);
}

}  // namespace paddock::server
