// For the back ends that make a .pte of delegates and portable calls. Each delegate starts as a
// TOSA graph; a Delegator says what becomes of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/backends/backend.h"
#include "core/formats/pte/program.h"
#include "core/ir/tosa/spec.h"
#include "core/support/error.h"

namespace paddock::delegates {

// A partition that is legal, and its .tosa file.
struct WrittenPartition {
  const ir::Graph& graph;
  ByteView file;
  const std::vector<std::size_t>& positions;  // Of its tosa.* nodes among the file's operators.
};

struct CompiledPartition {
  std::string backend;
  std::vector<pte::CompileSpec> compile_specs;
  std::optional<Bytes> data;  // Absent if it is the .tosa file itself.
};

// Makes TOSABackend delegates, whose data is the file itself. Other back ends override it.
class Delegator {
 public:
  Delegator(tosa::Spec spec, std::optional<bool> dev_mode)
      : spec_(std::move(spec)), dev_mode_(dev_mode) {}
  Delegator(const Delegator&) = delete;
  Delegator& operator=(const Delegator&) = delete;
  virtual ~Delegator() = default;

  const tosa::Spec& spec() const { return spec_; }
  std::optional<bool> dev_mode() const { return dev_mode_; }

  // Why this tosa.* node cannot be delegated, as far as that is known before any tool runs.
  virtual std::optional<Error> why_unsupported(ir::Value node) const;
  // `layers` has one for each tosa.* node, in order, and may be given cycles. May throw Refused.
  virtual CompiledPartition compile(const WrittenPartition& partition, std::vector<Layer>& layers);
  // What the planner may use of the target's regions, asked when all partitions are compiled.
  virtual std::vector<Region> room_in(std::vector<Region> regions) const { return regions; }

 private:
  tosa::Spec spec_;
  std::optional<bool> dev_mode_;
};

// Throws Refused with every node that cannot be delegated even after legalize().
Program assemble(const BuildRequest& request, Delegator& delegator);
// Assembles TOSABackend delegates.
Program assemble_as_tosa(const BuildRequest& request);

}  // namespace paddock::delegates
