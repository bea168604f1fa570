#include "core/memory/split/network.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "core/memory/schedule/order.h"
#include "core/memory/schedule/rules.h"

namespace paddock::split {
namespace {

using memory::Role;

bool outlives_call(Role role) { return role == Role::Output || role == Role::State; }

std::vector<TensorId> sources_of(const memory::Workload& workload, const memory::Step& step) {
  std::vector<TensorId> sources;
  for (const memory::Access& read : step.reads) {
    if (workload.tensors[read.tensor].role != Role::Constant) sources.push_back(read.tensor);
  }
  std::ranges::sort(sources);
  sources.erase(std::ranges::unique(sources).begin(), sources.end());
  return sources;
}

// Largest first, and at least two.
std::vector<std::int64_t> rooms_in(const std::vector<Region>& regions,
                                   std::span<const memory::Budget> budgets) {
  std::vector<std::int64_t> rooms = {0};
  for (const Region& region : regions) {
    std::uint64_t bytes = region.capacity_bytes.value_or(&region == regions.data() ? kNoLimit : 0);
    for (const memory::Budget& budget : budgets) {
      if (budget.region == region.name) bytes = std::min(bytes, budget.bytes);
    }
    rooms.push_back(static_cast<std::int64_t>(std::min<std::uint64_t>(bytes, kNoLimit)));
  }
  std::ranges::sort(rooms, std::greater());
  return rooms;
}

void add_stage(Network& network, Network::Step& step, std::span<const ir::Value> values) {
  if (!values[step.result] || network.workload.tensors[step.result].role == Role::State) return;
  ir::Values sources;
  for (const TensorId id : step.sources) sources.push_back(values[id]);
  if (std::ranges::count(sources, ir::Value{}) > 0) return;
  step.stage = Stage::of(values[step.result], sources);
  if (!step.stage) return;
  const auto describe = [&](TensorId id) {
    network.tensors[id].whole = Box::of(values[id].shape());
    network.tensors[id].width = ir::size_of(values[id].dtype());
  };
  describe(step.result);
  std::ranges::for_each(step.sources, describe);
  std::vector<Box> boxes;
  if (!step.stage->trace(network.tensors[step.result].whole, boxes)) return;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    step.bytes_read[index] = boxes[index].elements() * ir::size_of(sources[index].dtype());
  }
}

// A reshape's bytes are those of its operand, and count from that tensor's first step to the last
// use of either.
void count_live_bytes(Network& network) {
  const memory::Workload& workload = network.workload;
  std::vector<Network::Tensor>& tensors = network.tensors;
  std::vector<Network::Step>& steps = network.steps;
  std::vector<TensorId> owners(tensors.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (const Network::Step& step : steps) {
    if (step.is_reshape && network.savings.alias)
      owners[step.result] = owners[step.sources.front()];
  }
  for (TensorId id = 0; id < tensors.size(); ++id) {
    StepId& last_use = tensors[owners[id]].last_use;
    last_use = std::max(last_use, tensors[id].last_read);
  }
  std::vector<Load> freed(steps.size() + 1);
  std::map<Role, Load> totals;
  for (TensorId id = 0; id < tensors.size(); ++id) {
    const Load load = network.load_of(tensors[id].planned_bytes);
    tensors[id].last_use = tensors[owners[id]].last_use;
    totals[workload.tensors[id].role] += load;
    if (owners[id] == id) freed[tensors[id].last_use] += load;
  }
  network.floor_bytes =
      (max(totals[Role::Input], totals[Role::Output]) + totals[Role::State]).total;

  const memory::Policy policy = memory::policy_of(network.savings);
  Load alive = totals[Role::Input] + totals[Role::State];
  for (StepId id = 0; id < steps.size(); ++id) {
    Network::Step& step = steps[id];
    const memory::Step& given = workload.steps[id];
    if (given.is_fence) {
      step.before = alive;
      for (const memory::Access& write : given.writes)
        alive += network.load_of(tensors[write.tensor].planned_bytes);
      step.during = alive;
      alive = alive - freed[id];
      continue;
    }
    const bool is_new =
        owners[step.result] == step.result && workload.tensors[step.result].role != Role::State;
    Load shared;
    for (const TensorId source : step.sources) {
      if (!is_new || tensors[source].last_use != id) continue;
      const Load load = network.shared_load(memory::reusable_bytes(workload, given, source, policy),
                                            step.result, source);
      shared = given.copy == memory::Copy::Concat ? shared + load : max(shared, load);
    }
    step.before = alive;
    if (is_new) alive += network.load_of(tensors[step.result].planned_bytes);
    alive += network.load_of(step.scratch_bytes);
    step.during = alive - shared;
    alive = alive - freed[id];
  }
}

}  // namespace

Network::Network(const memory::Workload& workload, std::span<const ir::Value> values,
                 const std::vector<Region>& regions, const memory::Options& options, Prices prices)
    : workload(workload), prices(std::move(prices)), savings(options.savings) {
  const std::vector<std::int64_t> rooms = rooms_in(regions, options.budgets);
  room = {std::reduce(rooms.begin(), rooms.end()), rooms[0]};
  second_room = rooms[1];
  const std::vector<memory::Rule> rules = memory::resolve_rules(workload, regions, options);
  for (const memory::Rule& rule : rules) {
    const memory::Tensor& tensor = workload.tensors[tensors.size()];
    tensors.push_back(
        {.planned_bytes = rule.planned() ? static_cast<std::int64_t>(tensor.size_bytes) : 0,
         .last_read = outlives_call(tensor.role) ? static_cast<StepId>(workload.steps.size()) : 0,
         .placement = rule.placement});
  }
  for (const memory::Step& given : workload.steps) {
    const auto id = static_cast<StepId>(steps.size());
    Step& step = steps.emplace_back(Step{.sources = sources_of(workload, given)});
    for (const TensorId source : step.sources) {
      step.bytes_read.push_back(static_cast<std::int64_t>(workload.tensors[source].size_bytes));
    }
    for (const auto* accesses : {&given.reads, &given.writes}) {
      for (const auto& [tensor, traffic] : *accesses) {
        tensors[tensor].last_read = std::max(tensors[tensor].last_read, id);
      }
    }
    if (given.is_fence) continue;
    step.result = given.writes.front().tensor;
    if (workload.tensors[step.result].role != Role::State) tensors[step.result].writer = id;
    if (given.writes.size() > 1) step.scratch_bytes = tensors[scratch_namesake(id)].planned_bytes;
    step.is_reshape =
        given.copy == memory::Copy::View && step.sources.size() == 1 &&
        workload.tensors[step.result].role != Role::State &&
        tensors[step.sources[0]].planned_bytes == tensors[step.result].planned_bytes &&
        tensors[step.result].planned_bytes > 0;
    // A pin and a bar are about whole tensors.
    const auto is_pinned = [&](const memory::Access& write) {
      return rules[write.tensor].offset.has_value();
    };
    const auto bars = [&](const memory::Bar& bar) { return memory::matches(bar, given); };
    if (std::ranges::none_of(given.writes, is_pinned) && std::ranges::none_of(options.bars, bars)) {
      add_stage(*this, step, values);
    }
  }
  count_live_bytes(*this);
}

Load Network::shared_load(std::int64_t bytes, TensorId result, TensorId source) const {
  const std::int64_t smaller =
      std::min(tensors[result].planned_bytes, tensors[source].planned_bytes);
  bytes = std::clamp<std::int64_t>(bytes, 0, smaller);
  return {bytes, smaller > second_room ? bytes : 0};
}

double Network::cycles_of(StepId id) const {
  const Step& step = steps[id];
  if (step.is_reshape) return 0;
  const StepPrice& price = prices.steps[id];
  const std::int64_t bytes = std::reduce(step.bytes_read.begin(), step.bytes_read.end());
  return price.work + price.call + price.byte_read * static_cast<double>(bytes);
}

std::vector<Traffic> Network::traffic_of(StepId id) const {
  const Step& step = steps[id];
  if (step.is_reshape || workload.steps[id].is_fence) return {};
  const auto size_of = [&](TensorId tensor) {
    return static_cast<std::int64_t>(workload.tensors[tensor].size_bytes);
  };
  std::vector<Traffic> traffic = {
      {step.result, size_of(step.result), static_cast<double>(size_of(step.result))}};
  for (std::size_t index = 0; const TensorId source : step.sources) {
    traffic.push_back({source, size_of(source), static_cast<double>(step.bytes_read[index++])});
  }
  if (step.scratch_bytes > 0) {
    traffic.push_back({scratch_namesake(id), step.scratch_bytes, prices.steps[id].scratch_traffic});
  }
  return traffic;
}

}  // namespace paddock::split
