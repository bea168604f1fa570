// A QEMU plugin that feeds a run to the timing model. Its one argument is offset=N, where the
// PluginData lies in the shared file. If anything comes before that, it is the mailbox of Paddock's
// firmware, whose layers are then timed. Otherwise the whole program is, by function.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <unistd.h>

#include "core/runtime/firmware/mailbox.h"
#include "core/timing/call_stack.h"
#include "core/timing/simulator.h"
#include "server/process/session.h"
#include "server/worker/qemu/plugin_api.h"
#include "server/worker/qemu/plugin_data.h"

namespace paddock::qemu {
namespace {

using timing::Block;

// QEMU's callbacks have no context, and its one core calls them from one thread. Nothing here is
// destroyed, because that thread may still run while QEMU exits.
struct {
  PluginData* data = nullptr;
  timing::Simulator* simulator = nullptr;
  const Block* last_block = nullptr;

  const firmware::Mailbox* mailbox = nullptr;
  timing::Tally* layer = nullptr;  // Null between layers.
  std::uint32_t return_address = 0;
  std::uint32_t inference = 0;

  timing::CallStack* calls = nullptr;
  std::uint32_t idle_turns = 0;
} plugin;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

std::vector<timing::Range> given_ranges() {
  std::vector<timing::Range> ranges;
  std::ranges::copy_if(plugin.data->ranges, std::back_inserter(ranges), &timing::Range::size);
  return ranges;
}

[[noreturn]] void halt(Halt reason) {
  plugin.data->halt = reason;
  _exit(EXIT_FAILURE);
}

// QEMU's core may have more instructions than the one that it stands in for.
void check_instructions(const Block& block) {
  if (!block.is_foreign) return;
  plugin.data->foreign_block = block.start;
  halt(Halt::ForeignInstruction);
}

// CBZ and CBNZ are timed as any other branch, but came with IT, and Armv6-M lacks all three.
bool has_foreign_branch(const Block& block) {
  const timing::Instruction& last = block.last();
  return last.kind == timing::Kind::Branch && last.reads != 0 && last.size == 2 &&
         (plugin.data->machine.pipeline.kinds & timing::only(timing::Kind::IfThen)) == 0;
}

// A payload.

void start_layer(const Block& caller) {
  const std::uint32_t step = plugin.mailbox->response.step;
  if (step >= plugin.data->row_count) return;
  if (plugin.return_address == 0) {
    std::vector<timing::Range> ranges = given_ranges();
    for (std::uint32_t mem_id = 0; const auto& [start, size] : plugin.mailbox->model.memories) {
      ranges.push_back({start, size, mem_id++});
    }
    plugin.simulator->set_ranges(std::move(ranges));
  }
  plugin.return_address = caller.end;
  const std::uint32_t inference = plugin.mailbox->model.inference;
  if (std::exchange(plugin.inference, inference) != inference) {
    for (std::uint32_t row = 0; row < plugin.data->row_count; ++row)
      plugin.data->rows()[row].own = {};
  }
  plugin.layer = &plugin.data->rows()[step].own;
}

void on_firmware_block(unsigned /*core*/, void* data) {
  Block& block = *static_cast<Block*>(data);
  if (plugin.layer == nullptr) {
    const Block* last = std::exchange(plugin.last_block, &block);
    if (last == nullptr || block.start != plugin.mailbox->model.timed_function) return;
    start_layer(*last);
    if (plugin.layer == nullptr) return;
  }
  check_instructions(block);
  plugin.simulator->enter(block, *plugin.layer);
  if (block.start != plugin.return_address) return;
  plugin.simulator->suspend();
  plugin.layer = nullptr;
}

// A program.

timing::Elapsed elapsed() { return {plugin.simulator->instructions(), plugin.simulator->cycles()}; }

void on_program_block(unsigned /*core*/, void* data) {
  // A branch to itself may wait for an interrupt, but SysTick's longest period is fewer turns.
  constexpr std::uint32_t kMaxIdleTurns = 1 << 23;
  constexpr std::size_t kMaxSimulatorSize = 4 << 20;
  Block& block = *static_cast<Block*>(data);
  const Block* last = std::exchange(plugin.last_block, &block);
  plugin.simulator->enter(block, plugin.data->rows()[block.function].own);
  if (last == nullptr || last->function != block.function) {
    const bool by_call = last != nullptr && last->last().is_call;
    plugin.calls->move_to(block.function, block.start, by_call, elapsed());
    plugin.data->previous_row = std::exchange(plugin.data->current_row, block.function);
  }
  check_instructions(block);
  plugin.idle_turns = block.is_idle ? plugin.idle_turns + 1 : 0;
  if (plugin.idle_turns > kMaxIdleTurns) halt(Halt::EndlessLoop);
  if (plugin.simulator->size() > kMaxSimulatorSize) halt(Halt::TooMuchCode);
}

void on_program_exit(std::uint64_t /*id*/, void* /*data*/) {
  plugin.simulator->finish();
  plugin.calls->return_from_all(elapsed());
}

// Both.

void on_access(unsigned /*core*/, std::uint32_t /*kind*/, std::uint64_t address, void* site) {
  plugin.simulator->access(*static_cast<timing::Site*>(site), static_cast<std::uint32_t>(address));
}

// QEMU has no memory yet when it installs a plugin, and never tells one where it is.
void map_mailbox() {
  const std::size_t size =
      reinterpret_cast<const char*>(plugin.data) - reinterpret_cast<const char*>(plugin.mailbox);
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    if (!line.ends_with(" /dev/zero")) continue;
    void* memory = reinterpret_cast<void*>(std::strtoull(line.c_str(), nullptr, 16));
    if (mmap(memory, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             server::Launch::kSharedDescriptor, 0) == memory) {
      return;
    }
  }
  std::fputs("cannot map the job into QEMU's memory; lift the worker's `ulimit -f`\n", stderr);
  _exit(EXIT_FAILURE);
}

void on_translation(std::uint64_t /*id*/, qemu_plugin_tb* translated) {
  if (std::exchange(plugin.data->maps_mailbox, false)) map_mailbox();
  const std::size_t count = qemu_plugin_tb_n_insns(translated);
  std::vector<std::uint16_t> code;
  for (std::size_t index = 0; index < count; ++index) {
    const qemu_plugin_insn* instruction = qemu_plugin_tb_get_insn(translated, index);
    const auto* halfwords = static_cast<const std::uint16_t*>(qemu_plugin_insn_data(instruction));
    // At the end of a page, QEMU also counts the halfword that it peeked at after the instruction.
    const std::size_t given = qemu_plugin_insn_size(instruction) / 2;
    const bool is_narrow = given > 0 && !timing::is_wide(*halfwords);
    code.insert(code.end(), halfwords,
                halfwords + (is_narrow ? 1 : std::min<std::size_t>(given, 2)));
  }
  // QEMU makes such a block to return from an exception, or when it cannot fetch.
  if (code.empty()) return;
  const auto address = static_cast<std::uint32_t>(qemu_plugin_tb_vaddr(translated));
  Block& block = plugin.simulator->block_at(address, std::move(code));
  block.is_foreign |= has_foreign_branch(block);
  for (timing::Site& site : block.sites) {
    if (site.index >= count || !site.needs_watching()) continue;
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(translated, site.index), on_access,
                                     kQemuUsesNoRegisters, kQemuReadsAndWrites, &site);
  }
  if (plugin.calls != nullptr) block.function = plugin.calls->function_at(address);
  qemu_plugin_register_vcpu_tb_exec_cb(
      translated, plugin.calls != nullptr ? on_program_block : on_firmware_block,
      kQemuUsesNoRegisters, &block);
}

bool install(std::uint64_t id, std::string_view argument) {
  constexpr int kFile = server::Launch::kSharedDescriptor;
  const std::uint64_t offset = std::strtoull(&argument[argument.find('=') + 1], nullptr, 10);
  void* start =
      mmap(nullptr, lseek(kFile, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, kFile, 0);
  if (start == MAP_FAILED) return false;
  plugin.data = reinterpret_cast<PluginData*>(static_cast<std::byte*>(start) + offset);
  plugin.simulator = new timing::Simulator(plugin.data->machine);
  if (offset > 0) {
    plugin.mailbox = static_cast<const firmware::Mailbox*>(start);
  } else {
    plugin.simulator->set_ranges(given_ranges());
    plugin.calls = new timing::CallStack(plugin.data->rows());
    qemu_plugin_register_atexit_cb(id, on_program_exit, nullptr);
  }
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  return true;
}

}  // namespace
}  // namespace paddock::qemu

const int qemu_plugin_version = 1;

int qemu_plugin_install(std::uint64_t id, const void* /*info*/, int count, char** arguments) {
  return count == 1 && paddock::qemu::install(id, arguments[0]) ? 0 : 1;
}
