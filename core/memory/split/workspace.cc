#include "core/memory/split/workspace.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/runtime/payload.h"

namespace paddock::split {
namespace {

using StepSet = std::uint64_t;  // By position in the chain.
static_assert(kMaxChainSteps < 64);

// A slot in the making.
struct Tenancy {
  Slot slot;
  StepSet steps = 0;
  const memory::Placement* placement = nullptr;

  void add(const Tenancy& other) {
    slot.bytes = std::max(slot.bytes, other.slot.bytes);
    slot.traffic += other.slot.traffic;
    slot.occupants.insert(slot.occupants.end(), other.slot.occupants.begin(),
                          other.slot.occupants.end());
    steps |= other.steps;
  }
};

Tenancy tenancy_of(const Chain& chain, const Slot::Occupant& occupant, double traffic,
                   TensorId namesake) {
  const StepSet steps = (StepSet{2} << (occupant.last - occupant.first)) - 1;
  return {{occupant.bytes, traffic, {occupant}},
          steps << (occupant.first - chain.first()),
          chain.network().tensors[namesake].placement};
}

// How often over the step makes its result.
double share_made(const Chain& chain, StepId step) {
  const Network& network = chain.network();
  return static_cast<double>(chain.link(step).bytes_made) /
         static_cast<double>(network.workload.tensors[network.steps[step].result].size_bytes);
}

// The step whose tiles those of `id` can overwrite: it must read the whole of each, and be the
// last.
std::optional<StepId> overwritten_by(const Chain& chain, StepId id, const KernelNeeds& needs) {
  const Network& network = chain.network();
  const Network::Step& step = network.steps[id];
  if (!network.savings.in_place || chain.link(id).storage != Storage::Transient) return {};
  for (std::size_t index = 0; index < step.sources.size(); ++index) {
    const Network::Tensor& source = network.tensors[step.sources[index]];
    const std::optional<StepId> writer = chain.writer_of(step.sources[index]);
    if (needs.may_overwrite(index) && writer && source.last_read == id &&
        source.placement == network.tensors[step.result].placement &&
        chain.link(*writer).storage == Storage::Transient &&
        chain.link(*writer).bytes_made == chain.link(id).sources[index].bytes_read) {
      return writer;
    }
  }
  return {};
}

// Of a step's result. A reshape of tiles touches no byte.
double tile_traffic(const Chain& chain, StepId writer) {
  const Network& network = chain.network();
  const TensorId result = network.steps[writer].result;
  const Link& link = chain.link(writer);
  std::int64_t bytes =
      (network.steps[writer].is_reshape ? 0 : link.bytes_made) + 2 * link.bytes_moved;
  for (StepId id = writer + 1; id <= network.tensors[result].last_read; ++id) {
    const Network::Step& step = network.steps[id];
    const auto source = std::ranges::find(step.sources, result);
    if (source == step.sources.end() || step.is_reshape) continue;
    bytes += chain.link(id).sources[source - step.sources.begin()].bytes_read;
  }
  return static_cast<double>(bytes);
}

std::vector<Tenancy> tenancies_of(const Chain& chain, std::span<const KernelNeeds> needs) {
  const Network& network = chain.network();
  std::vector<Tenancy> tenancies;
  std::vector<std::size_t> of_result(needs.size());
  for (StepId id = chain.first(); id <= chain.last(); ++id) {
    const Link& link = chain.link(id);
    const KernelNeeds& own = needs[id - chain.first()];
    if (own.scratch_bytes > 0) {
      const double traffic = share_made(chain, id) * network.prices.steps[id].scratch_traffic;
      tenancies.push_back(tenancy_of(chain, {network.scratch_of(id), own.scratch_bytes, id, id},
                                     traffic, network.scratch_namesake(id)));
    }
    if (link.storage == Storage::Whole) continue;
    const TensorId result = network.steps[id].result;
    const bool rolls = link.storage == Storage::Rolling;
    Tenancy tenancy = tenancy_of(chain,
                                 {result, link.buffer_bytes, rolls ? chain.first() : id,
                                  rolls ? chain.last() : network.tensors[result].last_read},
                                 tile_traffic(chain, id), result);
    std::size_t& index = of_result[id - chain.first()];
    if (const std::optional<StepId> writer = overwritten_by(chain, id, own)) {
      index = of_result[*writer - chain.first()];
      tenancies[index].add(tenancy);
    } else {
      index = tenancies.size();
      tenancies.push_back(std::move(tenancy));
    }
  }
  return tenancies;
}

}  // namespace

std::vector<KernelNeeds> likely_needs(const Chain& chain) {
  const Network& network = chain.network();
  std::vector<KernelNeeds> all;
  for (StepId id = chain.first(); id <= chain.last(); ++id) {
    const Network::Step& step = network.steps[id];
    KernelNeeds& needs = all.emplace_back(chain.link(id).likely_scratch_bytes);
    for (std::size_t index = 0; index < step.sources.size(); ++index) {
      const TensorId source = step.sources[index];
      if (!chain.writer_of(source)) {
        needs.scratch_bytes += chain.link(id).sources[index].largest_strided_bytes;
      } else if (index < kMaxInPlaceSources &&
                 (step.is_reshape ||
                  std::ranges::count(network.workload.steps[id].in_place, source) > 0)) {
        needs.in_place |= std::uint64_t{1} << index;
      }
    }
  }
  return all;
}

// Largest first, each into the first slot that is free for it.
std::vector<Slot> assign_slots(const Chain& chain, std::span<const KernelNeeds> needs) {
  std::vector<Tenancy> tenancies = tenancies_of(chain, needs);
  std::ranges::stable_sort(tenancies, std::greater(),
                           [](const Tenancy& tenancy) { return tenancy.slot.bytes; });
  std::vector<Tenancy> shared;
  for (Tenancy& tenancy : tenancies) {
    const auto host = std::ranges::find_if(shared, [&](const Tenancy& other) {
      return (other.steps & tenancy.steps) == 0 && other.placement == tenancy.placement;
    });
    if (host == shared.end()) {
      shared.push_back(std::move(tenancy));
    } else {
      host->add(tenancy);
    }
  }
  std::vector<Slot> slots;
  for (Tenancy& tenancy : shared) slots.push_back(std::move(tenancy.slot));
  return slots;
}

double cycles_of(const Chain& chain) {
  const Prices& prices = chain.network().prices;
  const auto times = [](std::int64_t count, double price) {
    return static_cast<double>(count) * price;
  };
  double cycles = 0;
  for (StepId id = chain.first(); id <= chain.last(); ++id) {
    const Link& link = chain.link(id);
    const StepPrice& price = prices.steps[id];
    cycles += times(link.moves, prices.copy_call) + times(link.bytes_moved, prices.copied_byte);
    const Network::Step& step = chain.network().steps[id];
    if (step.is_reshape && link.storage == Storage::Transient && chain.writer_of(step.sources[0])) {
      continue;
    }
    cycles += share_made(chain, id) * price.work + times(link.calls, price.call);
    for (std::size_t index = 0; const auto [bytes_read, strided_bytes] : link.sources) {
      const bool is_gathered = !chain.writer_of(step.sources[index++]) && strided_bytes > 0;
      cycles += times(bytes_read, price.byte_read + (is_gathered ? prices.copied_byte : 0));
    }
  }
  return cycles;
}

std::vector<Traffic> traffic_of(const Chain& chain, std::span<const Slot> slots) {
  const Network& network = chain.network();
  std::vector<Traffic> traffic;
  const auto add = [&](TensorId id, std::int64_t bytes) {
    auto known = std::ranges::find(traffic, id, &Traffic::tensor);
    if (known == traffic.end()) {
      const auto size = static_cast<std::int64_t>(network.workload.tensors[id].size_bytes);
      known = traffic.insert(known, {id, size});
    }
    known->bytes += static_cast<double>(bytes);
  };
  for (StepId id = chain.first(); id <= chain.last(); ++id) {
    const Link& link = chain.link(id);
    for (std::size_t index = 0; const TensorId source : network.steps[id].sources) {
      const std::int64_t bytes = link.sources[index++].bytes_read;
      const std::optional<StepId> writer = chain.writer_of(source);
      if (!writer || chain.link(*writer).storage == Storage::Whole) add(source, bytes);
    }
    if (link.storage == Storage::Whole) add(network.steps[id].result, link.bytes_made);
  }
  for (const Slot& slot : slots) {
    traffic.push_back({slot.occupants.front().tensor, slot.bytes, slot.traffic});
  }
  return traffic;
}

Load peak_of(const Chain& chain, std::span<const Slot> slots) {
  constexpr std::int64_t kAlignment = runtime::kAlignment;
  const Network& network = chain.network();
  Load load = network.steps[chain.first()].before;
  for (const Slot& slot : slots) {
    load += network.load_of((slot.bytes + kAlignment - 1) / kAlignment * kAlignment);
  }
  for (StepId id = chain.first(); id <= chain.last(); ++id) {
    if (chain.link(id).storage != Storage::Whole) continue;
    load += network.load_of(network.tensors[network.steps[id].result].planned_bytes);
  }
  const TensorId result = network.steps[chain.last()].result;
  Load shared;
  for (const TensorId source : chain.sources()) {
    if (!network.savings.overlap || network.tensors[source].last_use > chain.last()) continue;
    const std::int64_t bytes =
        network.tensors[result].planned_bytes - chain.overlap_distance(source);
    shared = max(shared, network.shared_load(bytes, result, source));
  }
  return load - shared;
}

}  // namespace paddock::split
