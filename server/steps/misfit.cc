#include "server/steps/misfit.h"

#include <ranges>

#include "server/steps/report.h"

namespace paddock::server {
namespace {

constexpr std::size_t kMostOccupants = 5;

v1::Shortfall to_message(const Shortfall& shortfall, const Program& program) {
  v1::Shortfall message;
  message.set_memory(shortfall.memory);
  message.set_capacity_bytes(shortfall.capacity_bytes);
  message.set_needed_bytes(shortfall.needed_bytes);
  for (const auto& [name, bytes, origin] : shortfall.occupants | std::views::take(kMostOccupants)) {
    v1::Shortfall::Occupant& occupant = *message.add_largest();
    occupant.set_name(name);
    occupant.set_size_bytes(bytes);
    if (origin != ir::Origin{}) *occupant.mutable_origin() = describe(origin);
  }
  message.set_others(static_cast<std::uint32_t>(shortfall.occupants.size()) -
                     message.largest_size());
  if (shortfall.peak_step && *shortfall.peak_step < program.layers.size())
    message.set_peak_step(*shortfall.peak_step);
  return message;
}

v1::Remedy to_message(const Remedy& remedy) {
  v1::Remedy message;
  message.set_title(remedy.title);
  for (const auto& [name, value] : remedy.options) {
    v1::OptionChange& change = *message.add_options();
    change.set_name(name);
    change.set_value(value);
  }
  message.set_fits(remedy.obstacle.empty());
  message.set_obstacle(remedy.obstacle);
  message.set_ram_bytes(remedy.ram_bytes);
  if (remedy.ram_capacity_bytes) message.set_ram_capacity_bytes(*remedy.ram_capacity_bytes);
  if (remedy.flash_bytes) message.set_flash_bytes(*remedy.flash_bytes);
  if (remedy.flash_capacity_bytes) message.set_flash_capacity_bytes(*remedy.flash_capacity_bytes);
  if (remedy.sqnr_db) message.set_sqnr_db(*remedy.sqnr_db);
  return message;
}

}  // namespace

v1::Misfit describe_misfit(const Program& program, const std::vector<Shortfall>& shortfalls,
                           const std::vector<Remedy>& remedies) {
  v1::Misfit message;
  for (const Shortfall& each : shortfalls) *message.add_shortfalls() = to_message(each, program);
  std::uint64_t least_ram = ram_bytes_of(program);
  for (const ScheduleFacts& each : program.schedules)
    least_ram = std::min(least_ram, each.ram_bytes);
  message.set_least_ram_bytes(least_ram);
  std::optional<std::uint64_t> least_flash = program.flash_bytes;
  for (const Remedy& remedy : remedies) {
    *message.add_remedies() = to_message(remedy);
    // More RAM alone gives another schedule of the same program.
    const auto gives_room = [](const auto& option) { return option.first == "region"; };
    if (remedy.flash_bytes && std::ranges::all_of(remedy.options, gives_room))
      least_flash = std::min(least_flash, remedy.flash_bytes);
  }
  if (least_flash) message.set_least_flash_bytes(*least_flash);
  return message;
}

}  // namespace paddock::server
