#include "core/target/cores.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "core/support/error.h"
#include "core/support/settings_json.h"
#include "core/support/size.h"
#include "core/target/json_keys.h"
#include "cores_json.h"
#include "pipelines_json.h"

namespace paddock {
namespace {

std::vector<Core> read_cores() {
  const nlohmann::json file = nlohmann::json::parse(kCoresJson);
  std::vector<Core> cores;
  for (const nlohmann::json& row : file["cores"]) {
    std::vector<RuntimeBuild> builds;
    for (const nlohmann::json& name : row["builds"]) {
      const nlohmann::json& build = file["builds"].at(name);
      builds.push_back({name, build["cpu"], build["float_abi"], build["fpu"]});
    }
    const std::string board_name = row["qemu_board"];
    const nlohmann::json& board = file["qemu_boards"][board_name];
    const auto counter = std::stoul(board["counter"].get<std::string>(), nullptr, 16);
    cores.push_back({row["name"],
                     {row["instruction_set"]},
                     std::move(builds),
                     {board_name, board["clock_hz"], static_cast<std::uint32_t>(counter),
                      board["memory_mib"].get<std::uint64_t>() << 20,
                      board["mailbox_mib"].get<std::uint64_t>() << 20},
                     row["firmware"],
                     row["c_library"],
                     row["double_precision_fpu"]});
  }
  return cores;
}

std::map<std::string, timing::Pipeline> read_pipelines() {
  std::map<std::string, timing::Pipeline> pipelines;
  for (nlohmann::json& row : parse_settings_json(kPipelinesJson, "pipelines.json")) {
    timing::Pipeline& pipeline = pipelines[row["name"]];
    if (row.contains("like")) pipeline = pipelines.at(row["like"]);
    row.erase("name");
    row.erase("like");
    read_pipeline(row, pipeline);
  }
  return pipelines;
}

std::uint32_t amount_in(const nlohmann::json& text) {
  return static_cast<std::uint32_t>(parse_size(text.get<std::string>(), "cores.json"));
}

}  // namespace

const RuntimeBuild& Core::build(std::string_view variant) const {
  if (variant.empty()) return builds.front();
  const auto found = std::ranges::find(builds, variant, &RuntimeBuild::name);
  ensure(found != builds.end(), "the {} has no runtime named {}", name, variant);
  return *found;
}

const std::vector<Core>& all_cores() {
  static const std::vector<Core> kCores = read_cores();
  return kCores;
}

const Core* find_core(std::string_view name) {
  const auto found = std::ranges::find(all_cores(), name, &Core::name);
  return found == all_cores().end() ? nullptr : &*found;
}

const std::map<std::string, timing::Pipeline>& all_pipelines() {
  static const std::map<std::string, timing::Pipeline> kPipelines = read_pipelines();
  return kPipelines;
}

std::vector<ProgramMachine> machines_for_programs(const std::string& core) {
  const nlohmann::json file = nlohmann::json::parse(kCoresJson)["programs"];
  std::vector<ProgramMachine> machines;
  for (const nlohmann::json& name : file["cores"].at(core)) {
    const nlohmann::json& row = file["machines"].at(name);
    ProgramMachine& machine = machines.emplace_back(
        ProgramMachine{.name = name, .stack_top = amount_in(row["stack_top"])});
    for (const nlohmann::json& memory : row["memories"]) {
      machine.memories.push_back({amount_in(memory[0]), amount_in(memory[1])});
    }
  }
  return machines;
}

}  // namespace paddock
