// What the pipeline knows of a back end. core/pipeline/registry.cc lists them.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "core/backends/link.h"
#include "core/backends/program.h"
#include "core/memory/options.h"
#include "core/target/target.h"
#include "core/transforms/quantize/options.h"

namespace paddock {

// Empty fields take the target's defaults.
struct VelaOptions {
  std::string system_config;  // Such as Ethos_U55_High_End_Embedded.
  std::string memory_mode;    // Such as Shared_Sram.
  std::string config_file;    // The text of a vendor's vela.ini, in place of Arm's.
  bool smallest = false;      // Spend cycles to save SRAM.
};

struct BackendOptions {
  memory::Options memory;
  VelaOptions vela;
  std::optional<bool> tosa_dev_mode;
  bool emit_c = false;
  bool library_kernels = false;  // A Cortex-M payload gets no generated code.
  std::optional<std::uint64_t> flash_budget_bytes;
  // These are set by whoever runs the compiler, never by a request.
  std::string tool;     // The path of the target's outside tool.
  std::string runtime;  // The folder share/paddock/runtime, from which bundles are made.
};

// The smaller of the target's flash and the budget for it.
inline std::optional<std::uint64_t> flash_limit(const Target& target,
                                                const BackendOptions& options) {
  const std::optional<std::uint64_t>& capacity = target.flash_capacity_bytes;
  const std::optional<std::uint64_t>& budget = options.flash_budget_bytes;
  return capacity && budget ? std::min(capacity, budget) : std::max(capacity, budget);
}

struct BuildRequest {
  const ir::Graph& graph;  // Lowered, with its layouts chosen.
  const Signature& signature;
  const Target& target;
  const BackendOptions& options;
  ByteView source = {};  // The model's file, if the back end `also_compiles` it.
};

struct LinkRequest {
  std::span<const MethodProgram> methods;  // The main one is first.
  const Target& target;
  const BackendOptions& options;
};

struct Backend {
  // Must keep every bit of the results.
  using Rewrite = ir::Graph (*)(const ir::Graph&, const Target&);

  std::string_view name;  // Of its rewrites' stages.
  const TargetKind* serves = nullptr;
  bool has_delegate = true;  // Otherwise every node goes to portable kernels.
  // A sequence of more steps is a loop. A delegate has none, and must be called once a step.
  std::int64_t most_unrolled = 4096;
  // Turns off what the target's TOSA specification allows but its hardware lacks.
  void (*restrict_arithmetic)(quantize::Limits&, const Target&) = nullptr;
  Rewrite before_layout = nullptr;
  Rewrite after_layout = nullptr;  // Nothing simplifies its result.
  // Throws Refused for nodes that it cannot delegate. If no program fits the target, it returns the
  // one that comes closest.
  Program (*build)(const BuildRequest&) = nullptr;
  // For a model with several methods, each of which has been built by itself.
  Program (*link)(const LinkRequest&) = nullptr;
  // The extension of a format that the target's tool compiles too, for that format's own runtime.
  std::string_view also_compiles;
};

}  // namespace paddock
