// Reads a user's description of a target.
#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <set>

#include <nlohmann/json.hpp>

#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/support/settings_json.h"
#include "core/support/size.h"
#include "core/target/boards.h"
#include "core/target/cores.h"
#include "core/target/json_keys.h"
#include "core/target/target.h"

namespace paddock {
namespace {

using Json = nlohmann::json;

constexpr std::array kBudgetNames{"cycles", "instructions", "latency",         "flash",
                                  "stack",  "npu_scratch",  "npu_fast_scratch"};
constexpr std::size_t kMaxNameBytes = 128;
constexpr std::uint64_t kMaxAlignment = 4096;
constexpr std::uint64_t kMaxClockHz = 10'000'000'000;

// Letters of any script, digits, and the marks in `others`.
std::string name_in(const Json& object, std::string_view others) {
  std::string name = text_at(object, "name");
  const auto is_allowed = [&](unsigned char byte) {
    return byte > 0x7f || std::isalnum(byte) != 0 || others.contains(static_cast<char>(byte));
  };
  const bool is_padded = name.starts_with(' ') || name.starts_with('.') || name.ends_with(' ');
  if (name.empty() || name.size() > kMaxNameBytes || is_padded ||
      !std::ranges::all_of(name, is_allowed)) {
    throw bad_input("{} cannot be a name", object["name"].dump())
        .remedy(fmt::format(
            "Start with a letter, and use up to {} bytes of letters, digits and the marks '{}'.",
            kMaxNameBytes, others));
  }
  return name;
}

// A target's name becomes the name of a folder.
std::string target_name_in(const Json& object) {
  return builtin_spelling(name_in(object, "-_ .+()"));
}

// A region's name appears in options, and in the name of a linker section.
std::string region_name_in(const Json& object) { return name_in(object, "-_"); }

std::uint64_t clock_in(const Json& file, const Target& target) {
  if (target.core.empty()) {
    throw bad_input("'clock_hz' has no effect, as nothing counts cycles for this kind of target")
        .remedy("Remove the key.");
  }
  const std::uint64_t hertz = parse_frequency(quantity_at(file, "clock_hz"), "clock_hz");
  if (hertz < 1 || hertz > kMaxClockHz) {
    throw bad_input("'clock_hz' is {}, not from 1 to {}", hertz, kMaxClockHz);
  }
  return hertz;
}

// Refuses keys other than `known` and `timed`, and the latter too unless cycles are modelled.
void check_keys_for(const Target& target, const Json& object, std::vector<std::string> known,
                    const std::vector<std::string>& timed) {
  known.insert(known.end(), timed.begin(), timed.end());
  check_keys(object, known);
  for (const std::string& key : timed) {
    if (!object.contains(key) || target.kind->runtime == Runtime::Paddock) continue;
    throw bad_input("'{}' has no effect, as only Cortex-M cycles are modelled", key)
        .remedy(target.kind->takes_vela_options
                    ? fmt::format("Remove the key, and describe the memories' speed with {}.",
                                  option_ref("vela-config"))
                    : "Remove the key.");
  }
}

std::string vela_config_in(const Json& file, const Target& target) {
  if (!target.kind->takes_vela_options) {
    throw bad_input("'vela_config' has no effect, as the target has no Ethos-U")
        .remedy("Remove the key.");
  }
  const Json& lines = file["vela_config"];
  if (!lines.is_array() || !std::ranges::all_of(lines, &Json::is_string)) {
    throw bad_input("'vela_config' must be a list of the lines of a vela.ini");
  }
  std::string text;
  for (const Json& line : lines) text += line.get<std::string>() + '\n';
  return text;
}

// The build of the runtime that suits the keys `float_abi` and `has_fpu`.
std::string runtime_variant_in(const Json& file, const Target& target) {
  const Core* core = find_core(target.core);
  if (core == nullptr) {
    throw bad_input("'float_abi' and 'has_fpu' have no effect, as the target is no Cortex-M")
        .remedy("Remove them.");
  }
  const auto suits = [&](const RuntimeBuild& build) {
    return (!file.contains("float_abi") || text_at(file, "float_abi") == build.float_abi) &&
           (!file.contains("has_fpu") || truth_at(file, "has_fpu") == build.uses_fpu);
  };
  const auto found = std::ranges::find_if(core->builds, suits);
  if (found != core->builds.end()) return found == core->builds.begin() ? "" : found->name;
  std::string choices;
  for (const RuntimeBuild& build : core->builds) {
    choices += fmt::format(R"({}"{}" {} an FPU)", choices.empty() ? "" : ", or ", build.float_abi,
                           build.uses_fpu ? "with" : "without");
  }
  throw bad_input("Paddock has no runtime for the {} with this 'float_abi' and 'has_fpu'",
                  core->name)
      .remedy(fmt::format("Choose {}.", choices));
}

std::uint32_t alignment_in(const Json& object) {
  const std::uint64_t alignment = size_at(object, "alignment");
  if (!std::has_single_bit(alignment) || alignment > kMaxAlignment) {
    throw bad_input("the alignment {} is not a power of two up to {}", alignment, kMaxAlignment);
  }
  return static_cast<std::uint32_t>(alignment);
}

Region& find_or_add(std::vector<Region>& regions, const std::string& name) {
  const auto found = std::ranges::find(regions, name, &Region::name);
  if (found != regions.end()) return *found;
  if (std::ranges::count(kBudgetNames, name) > 0) {
    throw bad_input("a region cannot be named '{}', which is the name of a budget", name);
  }
  if (regions.size() == kMaxMemId) throw bad_input("a target has at most {} regions", kMaxMemId);
  return regions.emplace_back(Region{.name = name, .mem_id = regions.back().mem_id + 1});
}

void read_region(const Json& object, Region& region) {
  if (object.contains("mem_id") && object["mem_id"] != region.mem_id) {
    throw bad_input("{} has mem_id {}, not {}", region.name, region.mem_id, object["mem_id"].dump())
        .remedy("New regions are numbered from 4, in the order of the file.");
  }
  if (object.contains("capacity")) {
    region.capacity_bytes = size_at(object, "capacity");
    region.is_undescribed = false;
  }
  if (object.contains("alignment")) region.alignment = alignment_in(object);
  if (object.contains("fast")) region.fast = truth_at(object, "fast");
}

// A new region starts out as fast as the first, or with no waits if it is a fast one.
void read_region_and_timing(const Json& object, const std::string& name, Target& target) {
  const std::size_t known_regions = target.regions.size();
  Region& region = find_or_add(target.regions, name);
  read_region(object, region);
  auto& memories = target.machine.memories;
  if (target.regions.size() > known_regions && !region.fast) {
    memories.at(region.mem_id) = memories.at(target.regions.front().mem_id);
  }
  read_memory(object, "", memories.at(region.mem_id));
}

void read_regions(const Json& list, Target& target) {
  if (!list.is_array()) throw bad_input("'regions' must be a list");
  std::set<std::string> seen;
  for (std::size_t i = 0; i < list.size(); ++i) {
    try {
      check_keys_for(target, list[i], {"name", "mem_id", "capacity", "alignment", "fast"},
                     memory_keys(""));
      const std::string name = region_name_in(list[i]);
      if (!seen.insert(name).second) throw bad_input("the region {} is described twice", name);
      read_region_and_timing(list[i], name, target);
    } catch (Error& error) {
      throw std::move(error).at(fmt::format("regions[{}] of the target file", i));
    }
  }
}

}  // namespace

void read_description(const Json& file, Target& target) {
  check_keys_for(target, file,
                 {"name", "extends", "regions", "flash_capacity", "clock_hz", "vela_config",
                  "float_abi", "has_fpu"},
                 machine_keys());
  const Target base = target;
  if (file.contains("regions")) read_regions(file["regions"], target);
  if (file.contains("flash_capacity"))
    target.flash_capacity_bytes = size_at(file, "flash_capacity");
  if (file.contains("clock_hz")) target.clock_hz = clock_in(file, target);
  if (file.contains("vela_config")) target.vela_config = vela_config_in(file, target);
  if (file.contains("float_abi") || file.contains("has_fpu"))
    target.runtime_variant = runtime_variant_in(file, target);
  read_machine(file, target.machine);
  // What was held to silicon says nothing of other memories.
  if (target.machine != base.machine || target.vela_config != base.vela_config ||
      target.regions.size() != base.regions.size()) {
    target.cycle_error.reset();
  }
}

Target parse_target(std::string_view text) {
  try {
    const Json file = parse_settings_json(text, "the file");
    if (!file.is_object()) throw bad_input("expected an object, not {}", file.dump());
    Target target = find_target(text_at(file, "extends"));
    if (file.contains("name")) target.name = target_name_in(file);
    read_description(file, target);
    hold_to_its_name(target);
    target.description = text;
    return target;
  } catch (Error& error) {
    throw std::move(error).at("the target file");
  }
}

}  // namespace paddock
