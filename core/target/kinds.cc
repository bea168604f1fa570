#include "core/target/kinds.h"

#include <array>

#include <fmt/core.h>

#include "core/target/cores.h"
#include "core/target/target.h"

namespace paddock {
namespace {

constexpr std::string_view kAllOfTosa = "TOSA-1.0+INT+FP+int16+none";

Target target_of(const TargetKind& kind, std::string_view name, std::string_view spec) {
  return {.name = std::string(name),
          .kind = &kind,
          .core = std::string(kind.runtime == Runtime::None ? "" : name),
          .tosa_spec = std::string(spec),
          .regions = standard_regions()};
}

std::vector<Target> cortex_m_targets() {
  std::vector<Target> targets;
  for (const Core& core : all_cores()) {
    Target& target = targets.emplace_back(target_of(kCortexMTargets, core.name, kAllOfTosa));
    target.machine.pipeline = all_pipelines().at(core.name);
    target.has_double_precision_fpu = core.has_double_precision_fpu;
  }
  return targets;
}

std::vector<Target> tosa_targets() {
  return {tosa_target("TOSA-1.0+INT"), tosa_target("TOSA-1.0+FP"), tosa_target("TOSA-1.0+INT+FP")};
}

// The specifications are those that ExecuTorch's Arm back end states for these targets.
std::vector<Target> ethos_u_targets() {
  std::vector<Target> targets;
  const auto add = [&](int model, std::initializer_list<int> sizes, std::string_view spec) {
    for (const int macs : sizes)
      targets.push_back(target_of(kEthosUTargets, fmt::format("ethos-u{}-{}", model, macs), spec));
  };
  add(55, {32, 64, 128, 256}, "TOSA-1.0+INT+int16+int4");
  add(65, {256, 512}, "TOSA-1.0+INT+int16+int4");
  add(85, {128, 256, 512, 1024, 2048}, "TOSA-1.0+INT+int16+int4+cf");
  return targets;
}

std::vector<Target> vgf_targets() {
  return {target_of(kVgfTargets, "vgf", "TOSA-1.0+FP+INT+int4+int16")};
}

std::vector<Target> portable_targets() {
  return {target_of(kPortableTargets, "portable", kAllOfTosa)};
}

}  // namespace

const TargetKind kCortexMTargets{
    .name = "Cortex-M", .runtime = Runtime::Paddock, .targets = cortex_m_targets};
const TargetKind kTosaTargets{.name = "TOSA", .takes_tosa_dev_mode = true, .targets = tosa_targets};
const TargetKind kEthosUTargets{.name = "Ethos-U",
                                .runtime = Runtime::ExecuTorch,
                                .tool = {"vela", "Arm's Vela", "ethos-u-vela==5.1.0"},
                                .takes_vela_options = true,
                                .targets = ethos_u_targets};
const TargetKind kVgfTargets{
    .name = "VGF",
    .tool = {"model-converter", "Arm's model converter", "ai-ml-sdk-model-converter==0.9.0"},
    .takes_tosa_dev_mode = true,
    .targets = vgf_targets};
const TargetKind kPortableTargets{.name = "portable", .targets = portable_targets};

std::span<const TargetKind* const> all_kinds() {
  static constexpr std::array kKinds{&kCortexMTargets, &kTosaTargets, &kEthosUTargets, &kVgfTargets,
                                     &kPortableTargets};
  return kKinds;
}

Target tosa_target(std::string_view spec) { return target_of(kTosaTargets, spec, spec); }

}  // namespace paddock
