#include "core/target/target.h"

#include <algorithm>
#include <ranges>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "core/support/error.h"
#include "core/support/option_ref.h"
#include "core/target/boards.h"
#include "core/target/cores.h"
#include "core/target/suggest.h"

namespace paddock {
namespace {

// The standard and the profiles are in capitals, and the extensions are not.
std::string tosa_spelling(std::string_view spec) {
  std::string spelling = "TOSA";
  for (const auto part : std::views::split(spec.substr(spelling.size()), '+')) {
    std::string word(part.begin(), part.end());
    boost::to_lower(word);
    spelling += (word == "int" ? "INT" : word == "fp" ? "FP" : word) + '+';
  }
  spelling.pop_back();
  return spelling;
}

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &Named::name);
  return names;
}

}  // namespace

std::vector<Region> standard_regions() {
  return {{.name = "slow", .mem_id = 1},
          {.name = "slow2", .mem_id = 2},
          {.name = "fast", .mem_id = 3, .capacity_bytes = 0, .fast = true, .is_undescribed = true}};
}

std::vector<Target> builtin_targets() { return all_targets(); }

std::vector<Target> board_presets() {
  std::vector<Target> boards = builtin_targets();
  std::erase_if(boards, [](const Target& target) { return !target.regions.front().chip_bytes; });
  return boards;
}

bool is_same_target(std::string_view a, std::string_view b) { return boost::iequals(a, b); }

std::string builtin_spelling(std::string_view name) {
  if (is_same_target(name.substr(0, 7), "TOSA-1.")) return tosa_spelling(name);
  for (const Target& target : all_targets()) {
    if (is_same_target(name, target.name)) return target.name;
  }
  return std::string(name);
}

Target find_target(std::string_view name) {
  const std::string spelling = builtin_spelling(name);
  if (spelling.starts_with("TOSA-")) return tosa_target(spelling);
  const std::vector<Target>& targets = all_targets();
  const auto found = std::ranges::find(targets, spelling, &Target::name);
  if (found == targets.end()) {
    throw bad_input("there is no target '{}'", name)
        .remedy(suggest(name, names_of(targets), "built-in targets"));
  }
  return *found;
}

Target select_target(std::string_view name, std::string_view target_file) {
  if (target_file.empty()) return find_target(name.empty() ? all_cores().front().name : name);
  Target described = parse_target(target_file);
  if (name.empty() || is_same_target(name, described.name)) return described;
  throw bad_input("the target file describes {}, so it would have no effect on the target {}",
                  described.name, name)
      .remedy(fmt::format("Leave out {} to use the file, or {} to use {}.", option_ref("target"),
                          option_ref("target-file"), name));
}

std::size_t region_index(const std::vector<Region>& regions, std::string_view name) {
  const auto found = std::ranges::find(regions, name, &Region::name);
  if (found == regions.end()) {
    throw bad_input("the target has no region '{}'", name)
        .remedy(suggest(name, names_of(regions), "regions"));
  }
  return static_cast<std::size_t>(found - regions.begin());
}

void set_capacity(std::vector<Region>& regions, std::string_view name, std::uint64_t bytes) {
  try {
    Region& region = regions[region_index(regions, name)];
    region.capacity_bytes = bytes;
    region.is_undescribed = false;
    check_within_chip(region);
  } catch (Error& error) {
    throw std::move(error).at(option_ref("region", fmt::format("{}={}", name, bytes)));
  }
}

}  // namespace paddock
