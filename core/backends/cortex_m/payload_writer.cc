#include "core/backends/cortex_m/payload_writer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/backends/cortex_m/payload_blocks.h"
#include "core/runtime/control_flow.h"
#include "core/runtime/payload.h"
#include "core/support/error.h"

namespace paddock::cortex_m {
namespace {

using memory::TensorId;
using runtime::Arena;
using runtime::Location;

class PayloadWriter {
 public:
  PayloadWriter(const UnplannedProgram& unplanned, const memory::Plan& plan)
      : unplanned_(unplanned), plan_(plan), locations_(unplanned.workload.tensors.size()) {}

  Bytes write(const std::vector<Region>& regions, std::vector<std::uint64_t>* step_bytes) && {
    for (const memory::RegionUse& use : plan_.map.regions) {
      if (use.used_bytes == 0) continue;
      const Region& region = *std::ranges::find(regions, use.mem_id, &Region::mem_id);
      arenas_.push_back({.mem_id = use.mem_id,
                         .size = addressable(use.used_bytes, "the region " + use.name),
                         .alignment = std::max(region.alignment, runtime::kAlignment)});
    }
    runtime::Header header;
    header.inputs = blocks_.add(locate_all(unplanned_.inputs));
    header.outputs = blocks_.add(locate_all(unplanned_.outputs));
    header.states = blocks_.add(states());
    header.steps = blocks_.add(steps(step_bytes));
    header.arenas = blocks_.add(arenas_);
    return std::move(blocks_).finish({header});
  }

 private:
  Location place(TensorId id) {
    const memory::Tensor& tensor = unplanned_.workload.tensors[id];
    const auto size = static_cast<std::uint32_t>(tensor.size_bytes);
    if (tensor.role == memory::Role::Constant) {
      return {Location::kInPayload, blocks_.add(*unplanned_.data.at(id)).offset, size};
    }
    const std::optional<memory::Address>& address = plan_.addresses[id];
    if (size == 0) return {Location::kInPayload, 0, 0};
    if (!address) {
      arenas_.push_back({.mem_id = Arena::kUnplanned, .size = size});
      return {static_cast<std::uint32_t>(arenas_.size() - 1), 0, size};
    }
    const auto arena = std::ranges::find(arenas_, address->mem_id, &Arena::mem_id);
    return {static_cast<std::uint32_t>(arena - arenas_.begin()),
            static_cast<std::uint32_t>(address->offset), size};
  }

  Location locate(TensorId id) {
    std::optional<Location>& location = locations_[id];
    if (!location) location = place(id);
    return *location;
  }

  std::vector<Location> locate_all(const std::vector<TensorId>& ids) {
    std::vector<Location> locations;
    for (const TensorId id : ids) locations.push_back(locate(id));
    return locations;
  }

  std::vector<runtime::State> states() {
    std::vector<runtime::State> states;
    for (const TensorId id : unplanned_.states) {
      states.push_back({.location = locate(id), .initial = blocks_.add(*unplanned_.data.at(id))});
    }
    return states;
  }

  std::vector<Location> operands_of(const Call& call) {
    std::vector<Location> operands;
    for (const auto [tensor, offset, size] : call.operands) {
      Location& location = operands.emplace_back(locate(tensor));
      ensure(offset + size <= location.size, "an operand ends past its tensor");
      location.offset += offset;
      location.size = size;
    }
    return operands;
  }

  std::vector<runtime::Jump> jumps_past_fences() const {
    std::vector<runtime::Jump> jumps;
    std::uint32_t calls = 0;
    for (const memory::StepId id : plan_.order) {
      calls += unplanned_.routines[id].calls.size();
      if (unplanned_.workload.steps[id].is_fence) jumps.push_back({calls});
    }
    return jumps;
  }

  std::vector<runtime::Step> steps(std::vector<std::uint64_t>* step_bytes) {
    const std::vector<runtime::Jump> jumps = jumps_past_fences();
    std::vector<runtime::Step> steps;
    for (const memory::StepId id : plan_.order) {
      const Routine& routine = unplanned_.routines[id];
      for (const Call& call : routine.calls) {
        const bool may_jump = routine.jumps_past && &call == &routine.calls.back();
        const std::uint64_t start = blocks_.size();
        steps.push_back(
            {.kernel = call.kernel,
             .parameters = may_jump ? blocks_.add(struct_bytes(jumps.at(*routine.jumps_past)))
                                    : blocks_.add(call.parameters),
             .operands = blocks_.add(operands_of(call))});
        if (step_bytes != nullptr) {
          step_bytes->push_back(blocks_.size() - start + sizeof(runtime::Step));
        }
      }
    }
    return steps;
  }

  const UnplannedProgram& unplanned_;
  const memory::Plan& plan_;
  std::vector<std::optional<Location>> locations_;  // By tensor.
  std::vector<Arena> arenas_;
  Blocks blocks_;
};

}  // namespace

Bytes write_payload(const UnplannedProgram& unplanned, const memory::Plan& plan,
                    const std::vector<Region>& regions, std::vector<std::uint64_t>* step_bytes) {
  return PayloadWriter(unplanned, plan).write(regions, step_bytes);
}

}  // namespace paddock::cortex_m
