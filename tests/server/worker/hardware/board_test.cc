// The board driver and the nRF52840's port, behind a stand-in for OpenOCD or pyOCD. The chip is
// QEMU's mps2-an386, which has memory where that one does. Its cycle counter stays at 0.
#include <algorithm>
#include <map>
#include <thread>

#include <boost/crc.hpp>
#include <gtest/gtest.h>

#include "core/runtime/firmware/mailbox.h"
#include "core/support/file.h"
#include "core/support/temporary_folder.h"
#include "core/target/target.h"
#include "server/worker/hardware/flash.h"
#include "server/worker/hardware/programs.h"
#include "server/worker/worker_file.h"
#include "tests/server/worker/hardware/requests.h"
#include "tests/support/expectations.h"

namespace paddock::server {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kWeightsStart = 0x4'0000;
constexpr std::uint32_t kThirdOfTheWeights = 250'000;

using Sectors = std::vector<std::uint32_t>;

bool has_note(const RunReply& reply, std::string_view phrase) {
  return std::ranges::any_of(reply.result.measurements().notes(),
                             [&](const std::string& note) { return note.contains(phrase); });
}

class BoardTest : public testing::Test {
 protected:
  // An empty machine, which takes its program through GDB alone.
  void power_on(const std::string& machine = "mps2-an386") {
    qemu_.emplace(
        Launch{.command = {find_program("qemu-system-arm"), "-M", machine, "-nodefaults",
                           "-display", "none", "-S", "-gdb", "unix:qemu.sock,server=on,wait=off"},
               .folder = folder_.path()});
    const Deadline deadline = Deadline::of(1min);
    while (!std::filesystem::exists(socket("qemu")) && !deadline.is_over()) {
      std::this_thread::sleep_for(10ms);
    }
  }

  void plug_in(const std::string& like, const std::string& sector_bytes = "0x1000") {
    power_on();
    server_.emplace(Launch{
        .command = {std::filesystem::absolute("tests/server/worker/hardware/stand_in_gdb_server"),
                    like, "--listen", socket(), "--target", socket("qemu"), "--reset",
                    "system_reset", "--flash", "0", "0x100000", sector_bytes, "--work-area",
                    "0x20000000", "0x4600"}});
    ASSERT_EQ(server_->read_line(Deadline::of(1min)), "ready");
  }

  std::string socket(const std::string& name = "server") const {
    return folder_.path() / (name + ".sock");
  }

  std::shared_ptr<const Driver> board(std::string_view keys = R"("preset": "nrf52840-dk")") const {
    return driver_of(fmt::format(R"("driver": "board", "server": "{}", {})", socket(), keys));
  }

  std::shared_ptr<const Driver> npu_board() const {
    return board(R"("core": "ethos-u55-128", "runner": ")" STAND_IN_RUNNER "\"");
  }

  // Also sets `erased_`.
  RunReply run(const Driver& driver, const RunRequest& request, const std::stop_token& stop = {}) {
    RunReply reply = driver.run(request, stop);
    erased_.clear();
    while (const auto line = server_->read_line(Deadline::of(1min))) {
      if (line == "left") break;
      EXPECT_TRUE(line->starts_with("erase ")) << *line;
      erased_.push_back(std::strtoul(line->substr(line->find(' ') + 1).c_str(), nullptr, 0));
    }
    return reply;
  }

  TemporaryFolder folder_;
  std::optional<Session> qemu_;
  std::optional<Session> server_;
  Sectors erased_;  // By the latest run.
};

class EitherServer : public BoardTest, public testing::WithParamInterface<const char*> {
  void SetUp() override { plug_in(GetParam()); }
};

INSTANTIATE_TEST_SUITE_P(, EitherServer, testing::Values("openocd", "pyocd"),
                         [](const auto& info) { return info.param; });

TEST_P(EitherServer, WritesTheFirmwareAndEachModelOnce) {
  RunRequest trial = firmware_request();
  trial.is_trial = true;
  expect_outputs_of_qemu(run(*board(), trial));
  ASSERT_FALSE(erased_.empty());
  EXPECT_LT(erased_.back(), kWeightsStart);

  const RunReply reply = run(*board(), firmware_request());
  expect_outputs_of_qemu(reply);
  EXPECT_EQ(erased_, Sectors{kWeightsStart});
  EXPECT_EQ(reply.result.measurements().clock_hz(), 64'000'000U);
  EXPECT_EQ(reply.result.measurements().notes_size(), 0);

  expect_outputs_of_qemu(run(*board(), firmware_request(16)));
  EXPECT_EQ(erased_.size(), 1U);
  expect_outputs_of_qemu(run(*board(), firmware_request()));
  EXPECT_EQ(erased_, Sectors{});
}

TEST_P(EitherServer, ReportsACrashWithItsLayer) {
  const auto far_off = [](runtime::Move& move) { move.source_offset = 0x5000'0000; };
  const RunReply reply = run(*board(), with_transpose(far_off));
  EXPECT_TRUE(is_fault(reply, v1::Fault::JOB, "a bus error on a data access at address 0x7"));
  EXPECT_EQ(reply.result.fault().layer(), 1U);
}

TEST_P(EitherServer, GivesTheStockRunnerItsFilesAndLoadsItOnce) {
  const std::string large(5000, 'x');
  RunRequest request = runner_request("", {large, std::string(5000, 'y')});
  request.input.set_output_bytes(0, large.size());
  const RunReply reply = run(*npu_board(), request);
  ASSERT_TRUE(reply.result.has_measurements()) << reply.result.DebugString();
  EXPECT_EQ(reply.output.calls(0).tensors(0), large);
  EXPECT_EQ(reply.output.calls(1).tensors(0).back(), 'y');
  EXPECT_EQ(reply.result.measurements().cycles(), 900U);
  EXPECT_EQ(reply.result.measurements().cycle_source(), v1::Profile::MEASURED);
  EXPECT_FALSE(reply.result.measurements().npu_cycles_only());
  EXPECT_TRUE(has_note(reply, "weights were in RAM"));
  EXPECT_EQ(std::ranges::count(erased_, 0U), 1);

  EXPECT_TRUE(is_fault(run(*npu_board(), runner_request("", {"fail"})), v1::Fault::JOB,
                       "invocation failed"));
  EXPECT_EQ(erased_, Sectors{});
}

TEST_F(BoardTest, KeepsTheRunnerAwayFromTheWorkersFiles) {
  plug_in("openocd");
  const std::string file = folder_.path() / "private";
  write_file(file, bytes_of("text"));
  const std::string log = run(*npu_board(), runner_request("", {"open " + file})).result.log();
  EXPECT_TRUE(log.contains("cannot read it") && log.contains("cannot write it")) << log;
}

TEST_F(BoardTest, AWriteWhoseJobIsCancelledIsNoFailure) {
  plug_in("openocd");
  const auto driver = board();
  expect_outputs_of_qemu(run(*driver, firmware_request()));
  for (std::uint32_t seed = 1; seed <= 3; ++seed) {
    std::stop_source source;
    const std::jthread canceller([&] {
      while (server_->read_line(Deadline::of(1min)).value_or("left") != "left")
        source.request_stop();
    });
    driver->run(firmware_request(16, seed), source.get_token());
  }
  expect_outputs_of_qemu(run(*driver, firmware_request(16, 4)));
}

TEST_F(BoardTest, WearsTheFlashEvenlyAndNoFurtherThanAllowed) {
  plug_in("openocd");
  const std::string keys = R"("preset": "nrf52840-dk", "max_erases": 2)";
  std::map<std::uint32_t, int> erases;
  // Each driver is new, so the count is the board's own. None of these would fit in its RAM.
  for (std::uint32_t seed = 0; seed < 6; ++seed) {
    expect_outputs_of_qemu(run(*board(keys), firmware_request(kThirdOfTheWeights, seed)));
    for (const std::uint32_t sector : erased_) ++erases[sector];
  }
  for (const auto& [sector, count] : erases) EXPECT_EQ(count, sector < kWeightsStart ? 1 : 2);
  EXPECT_TRUE(is_fault(run(*board(keys), firmware_request(kThirdOfTheWeights, 6)), v1::Fault::FARM,
                       "max_erases"));
  EXPECT_EQ(erased_, Sectors{});
}

TEST_F(BoardTest, ErasesNothingForAJobThatCannotFit) {
  plug_in("openocd");
  EXPECT_TRUE(is_fault(run(*board(), firmware_request(800'000)), v1::Fault::NO_ROOM, "of flash"));
  EXPECT_EQ(erased_, Sectors{});
  EXPECT_TRUE(is_fault(run(*board(), with_arena(1, 256 << 10)), v1::Fault::NO_ROOM, "mem_id 1"));
  EXPECT_EQ(erased_, Sectors{});
  expect_outputs_of_qemu(run(*board(), with_arena(1, 232 << 10)));
}

// With sectors larger than the port says, writing a model erases the firmware.
TEST_F(BoardTest, StopsWritingAFlashThatDoesNotHoldWhatItGets) {
  plug_in("openocd", "0x80000");
  const auto driver = board();
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_TRUE(is_fault(run(*driver, firmware_request()), v1::Fault::FARM, "sector_bytes"));
  }
  EXPECT_TRUE(is_fault(run(*driver, firmware_request()), v1::Fault::FARM, "will be no more"));
  EXPECT_EQ(erased_, Sectors{});
}

TEST_F(BoardTest, SaysHowARunDiffersFromAnApplication) {
  plug_in("openocd");
  RunRequest request = firmware_request();
  request.input.set_target("nucleo-l4r5zi");
  const RunReply reply = run(*board(R"("preset": "nrf52840-dk", "weights": "ram")"), request);
  expect_outputs_of_qemu(reply);
  EXPECT_LT(erased_.back(), kWeightsStart);
  EXPECT_TRUE(has_note(reply, "weights were in RAM"));
  EXPECT_TRUE(has_note(reply, "The board was nrf52840-dk, and the target is nucleo-l4r5zi"));
}

TEST_F(BoardTest, BootsFromFlashAloneAndIdlesWithoutAJob) {
  plug_in("openocd");
  expect_outputs_of_qemu(run(*board(), firmware_request()));
  const Image image(firmware_path("nrf52840-dk.elf"));
  const Mailbox mailbox(image);
  const ProbeSettings settings{find_program("gdb-multiarch"), socket(), {"monitor reset halt"}};
  const Workspace workspace(std::nullopt);
  Probe probe(settings, workspace, [](std::string_view) {}, {});
  probe.connect(image);
  // The last job is still in RAM. Reaching job_done would reset the chip, or write to a "UART".
  EXPECT_FALSE(probe.run_to(mailbox.job_done, Deadline::of(200ms)));
  probe.reset();
  const AddressRange data = image.range_of("data");
  probe.write(data.start, Bytes(data.size, std::byte{0x20}));
  probe.write(mailbox.address, Bytes(sizeof(firmware::Mailbox), std::byte{0x20}));
  EXPECT_FALSE(probe.run_to(mailbox.job_done, Deadline::of(200ms)));
  EXPECT_TRUE(probe.program_counter().contains("start_board"));
  EXPECT_EQ(probe.read(data), image.contents({image.address_of("data_image"), data.size}));
}

TEST_F(BoardTest, RunsJobsBeforeAndAfterAHang) {
  plug_in("pyocd");
  const auto driver = board();
  EXPECT_FALSE(driver->describe().repeatable());
  RunRequest endless = with_transpose([](runtime::Move& move) {
    for (runtime::Loop& loop : move.nest) loop = {.count = INT32_MAX};
  });
  endless.time_limit = 1s;
  const RunReply hung = run(*driver, endless);
  EXPECT_TRUE(is_fault(hung, v1::Fault::TIMED_OUT, "time limit of 1 s"));
  EXPECT_EQ(hung.result.fault().layer(), 1U);

  endless.time_limit = 1min;
  std::stop_source source;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(1s);
    source.request_stop();
  });
  EXPECT_TRUE(is_fault(run(*driver, endless, source.get_token()), v1::Fault::FARM, ""));
  expect_outputs_of_qemu(run(*driver, firmware_request()));
}

// QEMU's own server has no memory map, and this firmware is no port.
TEST_F(BoardTest, RunsAPlainFirmwareThroughAnyServer) {
  const auto driver = driver_of(fmt::format(
      R"("driver": "board", "core": "cortex-m55", "firmware": "{}", "server": "{}",
         "reset": ["monitor system_reset"], "clock_hz": 1000)",
      firmware_path("cortex-m55.elf"), socket("qemu")));
  EXPECT_TRUE(is_fault(driver->run(firmware_request(), {}), v1::Fault::FARM, "target remote"));
  power_on("mps3-an547");
  const RunReply reply = driver->run(firmware_request(), {});
  expect_outputs_of_qemu(reply);
  EXPECT_EQ(reply.result.measurements().clock_hz(), 1000U);
  EXPECT_TRUE(has_note(reply, "no start-up for this chip"));
}

TEST_F(BoardTest, SaysWhereTheCoreIsIfTheFirmwareDoesNotStart) {
  plug_in("openocd");
  RunRequest request = firmware_request();
  request.time_limit = 300ms;
  // A branch to itself stands for a boot ROM that keeps control.
  const auto driver = board(R"("preset": "nrf52840-dk",
                               "setup": ["set {short}0x20030000 = 0xE7FE", "set $pc = 0x20030000"])");
  EXPECT_TRUE(is_fault(run(*driver, request), v1::Fault::FARM, "the core is at 0x20030000"));
}

TEST_F(BoardTest, RefusesWrongSettings) {
  const std::initializer_list<std::pair<std::string, std::string_view>> cases = {
      {R"("preset": "cortex-m4")", "no board preset"},
      {R"("preset": "pico-2", "core": "cortex-m33")", "no effect"},
      {R"("preset": "pico-2", "weights": "rom")", "\"flash\" or \"ram\""},
      {R"("preset": "pico-2", "weights": "ram", "max_erases": 1)", "no key \"max_erases\""},
      {fmt::format(R"("core": "cortex-m4", "weights": "flash", "firmware": "{}")",
                   firmware_path("cortex-m4.elf")),
       "no flash for weights"},
      {R"("core": "ethos-u55-128", "setup": ["monitor arm semihosting enable"],
          "runner": ")" STAND_IN_RUNNER "\"",
       "serves semihosting itself"}};
  for (const auto& mistake : cases) {
    EXPECT_TRUE(
        test::fails_with(ErrorKind::BadInput, {mistake.second}, [&] { board(mistake.first); }));
  }
}

// A plan may fill a small DTCM to the last byte.
TEST(Firmware, LetsARegionFillItsMemory) {
  const Image firmware(firmware_path("cortex-m4.elf"));
  RunRequest request = with_arena(3, firmware.range_of("fast").size);
  request.core = "cortex-m4";
  const RunReply reply = driver_of(R"("driver": "qemu")")->run(request, {});
  EXPECT_TRUE(reply.result.has_measurements()) << reply.result.DebugString();
}

TEST(Ports, EachCpuPresetHasOneWithItsMemories) {
  constexpr std::uint32_t kOwnRamBytes = 20 << 10;
  int ports = 0;
  for (const Target& target : builtin_targets()) {
    if (!target.clock_hz || is_npu(target.core)) continue;
    SCOPED_TRACE(target.name);
    const std::string text(text_of(read_file(firmware_path("../boards/" + target.name + ".json"))));
    const v1::Device device = parse_worker_file(text, "/").slots.at(0).device;
    EXPECT_EQ(device.cores(0), target.core);
    EXPECT_EQ(device.labels(0), target.name);

    const Image image(firmware_path(target.name + ".elf"));
    std::uint64_t missing_bytes = 0;
    for (std::size_t index = 0; index < 3; ++index) {
      const std::uint64_t bytes = Mailbox(image).region_bytes.at(index);
      ASSERT_LE(bytes, target.regions.at(index).chip_bytes);
      missing_bytes += *target.regions.at(index).chip_bytes - bytes;
    }
    EXPECT_EQ(missing_bytes, kOwnRamBytes);
    // Alif's Secure Enclave owns the rest of the MRAM.
    EXPECT_EQ(WeightsArea::of(image).value().range.size,
              target.name == "alif-e8" ? 1792U << 10 : *target.flash_capacity_bytes - (256U << 10));
    ++ports;
  }
  EXPECT_GE(ports, 13);
}

// What the RP2040's boot ROM checks, by the pico-sdk's pad_checksum.
TEST(Ports, ThePicosBootLoaderHasItsChecksum) {
  const Image image(firmware_path("pico.elf"));
  const Bytes start = image.contents({0x1000'0000, 264});
  const auto word_at = [&](std::size_t offset) {
    std::uint32_t word = 0;
    std::memcpy(&word, &start.at(offset), sizeof word);
    return word;
  };
  EXPECT_EQ(word_at(252),
            (boost::crc<32, 0x04C1'1DB7, 0xFFFF'FFFF, 0, false, false>(start.data(), 252)));
  EXPECT_EQ(word_at(260), image.address_of("on_reset") + 1);
}

// What the RP2350's boot ROM looks for, by the constants of the pico-sdk's picobin.h.
TEST(Ports, ThePicosImageSaysWhatItIs) {
  constexpr std::uint32_t kExecutable = 1;
  constexpr std::uint32_t kSecure = 2 << 4;
  constexpr std::uint32_t kRp2350 = 1 << 12;
  constexpr std::array<std::uint32_t, 5> kBlock = {
      0xFFFF'DED3, 0x42 | 1 << 8 | (kExecutable | kSecure | kRp2350) << 16, 0xFF | 1 << 8, 0,
      0xAB12'3579};
  const Bytes start = Image(firmware_path("pico-2.elf")).contents({0x1000'0000, 4096});
  EXPECT_EQ(text_of(start).find(text_of(std::as_bytes(std::span(kBlock)))) % 4, 0U);
}

}  // namespace
}  // namespace paddock::server
