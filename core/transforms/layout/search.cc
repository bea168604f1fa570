#include "core/transforms/layout/search.h"

#include <algorithm>
#include <map>
#include <queue>
#include <set>
#include <unordered_set>

#include "core/ir/tosa/ops.h"
#include "core/transforms/layout/min_cut.h"
#include "core/transforms/layout/operators.h"

namespace paddock::layout {
namespace {

// These bound the time. Once floods have visited their allowance of links, they stay local.
constexpr std::int64_t kVisitsPerLink = 16;
constexpr std::int64_t kVisitsForAnyGraph = 100'000;
constexpr std::int64_t kVisitsOfLocalFlood = 32;
constexpr int kMaxRounds = 8;

// More than any tensor has: the price of a transpose that TOSA cannot express.
constexpr std::int64_t kProhibitiveBytes = std::int64_t{1} << 40;

struct Cost {
  std::int64_t bytes = 0;
  std::int64_t transposes = 0;
  std::int64_t lone_clamps = 0;  // Parted from the operator that a back end would fuse them with.

  void add(const Cost& other, std::int64_t times) {
    bytes += other.bytes * times;
    transposes += other.transposes * times;
    lone_clamps += other.lone_clamps * times;
  }
  auto operator<=>(const Cost&) const = default;
};

// A cut needs each cost as one number.
std::int64_t bytes_first(const Cost& cost) {
  return (cost.bytes << 16) + (cost.transposes << 4) + cost.lone_clamps;
}
std::int64_t count_first(const Cost& cost) {
  return (cost.transposes << 44) + (cost.bytes << 4) + cost.lone_clamps;
}

// Another schedule for a step.
struct Proposal {
  std::size_t step;
  Schedule schedule;
  std::vector<Layout> layouts;  // By link.
};

using Proposals = std::vector<Proposal>;

// A layout on offer to the steps at the ends of a tensor.
struct Offer {
  std::size_t tensor;
  Layout layout;

  auto operator<=>(const Offer&) const = default;
};

// Offers, each made once. Large tensors go first, because their layouts say the most about a
// step's loops: a mean cannot tell where the axis that it removed should be.
class OfferQueue {
 public:
  explicit OfferQueue(const Network& network) : network_(network) {}

  void push(Offer offer) {
    const auto [place, is_new] = seen_.insert(std::move(offer));
    if (!is_new) return;
    const std::int64_t elements = network_.tensors[place->tensor].value.type().elements();
    pending_.emplace(elements, -std::ssize(seen_), &*place);
  }

  const Offer* pop() {
    if (pending_.empty()) return nullptr;
    const Offer* offer = std::get<2>(pending_.top());
    pending_.pop();
    return offer;
  }

 private:
  const Network& network_;
  std::set<Offer> seen_;
  std::priority_queue<std::tuple<std::int64_t, std::int64_t, const Offer*>> pending_;
};

class Search {
 public:
  explicit Search(Network& network) : network_(network), layout_counts_(network.tensors.size()) {
    for (const Step& step : network.steps) {
      for (const Link& link : step.links) ++layout_counts_[link.view.tensor][link.layout];
      allowance_ += kVisitsPerLink * std::ssize(step.links);
    }
  }

  void run() {
    bool improved = true;
    for (int round = 0; improved && round < kMaxRounds; ++round) {
      improved = false;
      offered_.clear();
      for (const Offer& seed : seeds()) {
        if (!is_transposed(seed.tensor) || offered_.contains(seed)) continue;
        Proposals proposals = flood(seed);
        improved |= accept_best(proposals);
      }
    }
  }

 private:
  bool is_transposed(std::size_t tensor) const {
    return layout_counts_[tensor].size() > 1 && !network_.tensors[tensor].is_constant();
  }

  // The layouts on both sides of every transpose, the most costly first.
  std::vector<Offer> seeds() const {
    std::vector<std::pair<std::int64_t, std::size_t>> by_cost;
    for (std::size_t tensor = 0; tensor < layout_counts_.size(); ++tensor) {
      if (is_transposed(tensor)) by_cost.emplace_back(-price(tensor).bytes, tensor);
    }
    std::ranges::sort(by_cost);
    std::vector<Offer> seeds;
    for (const auto& [cost, tensor] : by_cost) {
      for (const auto& [layout, links] : layout_counts_[tensor]) seeds.push_back({tensor, layout});
    }
    return seeds;
  }

  // Spreads a layout from a tensor through every step that can follow it. A step that already
  // agrees with an offer stays as it is, whatever reaches it later by another way.
  Proposals flood(const Offer& seed) {
    const std::int64_t limit = std::min<std::int64_t>(allowance_, 0) - kVisitsOfLocalFlood;
    const auto can_visit = [&](const auto& links) {
      return allowance_ - std::ssize(links) >= limit;
    };
    Proposals proposals;
    std::unordered_set<std::size_t> settled;
    OfferQueue queue(network_);
    queue.push(seed);
    while (const Offer* offer = queue.pop()) {
      const std::vector<Tensor::End>& ends = network_.tensors[offer->tensor].ends;
      if (!can_visit(ends)) continue;
      allowance_ -= std::ssize(ends);
      offered_.insert(*offer);
      for (const Tensor::End end : ends) {
        if (network_.link(end).layout == offer->layout) settled.insert(end.step);
      }
      for (const Tensor::End end : ends) {
        const std::vector<Link>& links = network_.steps[end.step].links;
        if (settled.contains(end.step) || !can_visit(links)) continue;
        std::optional<Proposal> proposal = propose(end, offer->layout);
        if (!proposal) continue;
        allowance_ -= std::ssize(links);
        settled.insert(end.step);
        for (const std::size_t i : changed_links(*proposal)) {
          queue.push({links[i].view.tensor, proposal->layouts[i]});
        }
        proposals.push_back(std::move(*proposal));
      }
    }
    return proposals;
  }

  std::optional<Proposal> propose(Tensor::End end, const Layout& layout) const {
    const Step& step = network_.steps[end.step];
    if (step.fixed_layout) return std::nullopt;
    const Link& entry = step.links[end.link];
    const std::optional<Layout> wanted = entry.view.order.inverse().then(layout);
    if (!wanted) return std::nullopt;
    auto schedule = step.nest.adopt(entry.access, *wanted, step.schedule, network_.max_rank);
    if (!schedule) return std::nullopt;
    Proposal proposal{end.step, std::move(*schedule)};
    for (const Link& link : step.links) {
      auto next = link.view.order.then(step.nest.layout_of(link.access, proposal.schedule));
      if (!next) return std::nullopt;
      proposal.layouts.push_back(std::move(*next));
    }
    return proposal;
  }

  // Constants do not count: they are reordered when the graph is built.
  std::vector<std::size_t> changed_links(const Proposal& proposal) const {
    const std::vector<Link>& links = network_.steps[proposal.step].links;
    std::vector<std::size_t> changed;
    for (std::size_t i = 0; i < links.size(); ++i) {
      const bool is_constant = network_.tensors[links[i].view.tensor].is_constant();
      if (!is_constant && links[i].layout != proposal.layouts[i]) changed.push_back(i);
    }
    return changed;
  }

  // A move may add neither bytes nor transposes. If the fewest bytes take more transposes, the
  // fewest transposes are tried.
  bool accept_best(Proposals& proposals) {
    if (proposals.empty()) return false;
    for (const auto weigh : {bytes_first, count_first}) {
      const std::vector<bool> chosen = cheapest_subset(proposals, weigh);
      const Cost change = exchange(proposals, chosen);
      if (change < Cost{} && change.transposes <= 0) return true;
      exchange(proposals, chosen);
      if (change.transposes <= 0) break;
    }
    return false;
  }

  // A tensor pays for each layout that some link has, and a link has its old or its new one.
  // Where some links leave a layout and others take it up, this charges twice, so the estimate is
  // never too low, and it is exact for the empty subset.
  std::vector<bool> cheapest_subset(const Proposals& proposals,
                                    std::int64_t (*weigh)(const Cost&)) const {
    struct Movers {
      std::vector<std::size_t> leaving;
      std::vector<std::size_t> arriving;
    };
    std::map<Offer, Movers> movers;
    for (std::size_t item = 0; item < proposals.size(); ++item) {
      for (const std::size_t i : changed_links(proposals[item])) {
        const Link& link = network_.steps[proposals[item].step].links[i];
        movers[{link.view.tensor, link.layout}].leaving.push_back(item);
        movers[{link.view.tensor, proposals[item].layouts[i]}].arriving.push_back(item);
      }
    }
    CheapestSubset subset(proposals.size());
    for (const auto& [offer, items] : movers) {
      const auto holders = layout_counts_[offer.tensor].find(offer.layout);
      if (holders != layout_counts_[offer.tensor].end() && holders->second > items.leaving.size())
        continue;
      const std::int64_t weight = weigh(price(offer.tensor));
      subset.charge_if_any_left(items.leaving, weight);
      subset.charge_if_any_chosen(items.arriving, weight);
    }
    return subset.solve();
  }

  // Swaps the chosen proposals with what their steps have now, and returns the change in cost.
  Cost exchange(Proposals& proposals, const std::vector<bool>& chosen) {
    std::set<std::size_t> tensors;
    for (std::size_t item = 0; item < proposals.size(); ++item) {
      if (!chosen[item]) continue;
      for (const std::size_t i : changed_links(proposals[item])) {
        tensors.insert(network_.steps[proposals[item].step].links[i].view.tensor);
      }
    }
    Cost change;
    for (const std::size_t tensor : tensors) change.add(price(tensor), -transposes_of(tensor));
    for (std::size_t item = 0; item < proposals.size(); ++item) {
      if (chosen[item]) exchange(proposals[item]);
    }
    for (const std::size_t tensor : tensors) change.add(price(tensor), transposes_of(tensor));
    return change;
  }

  void exchange(Proposal& proposal) {
    Step& step = network_.steps[proposal.step];
    std::swap(step.schedule, proposal.schedule);
    for (std::size_t i = 0; i < step.links.size(); ++i) {
      Link& link = step.links[i];
      auto& counts = layout_counts_[link.view.tensor];
      if (--counts[link.layout] == 0) counts.erase(link.layout);
      std::swap(link.layout, proposal.layouts[i]);
      ++counts[link.layout];
    }
  }

  std::int64_t transposes_of(std::size_t tensor) const {
    const Layout& written = network_.link(network_.tensors[tensor].ends.front()).layout;
    std::int64_t count = 0;
    for (const auto& [layout, links] : layout_counts_[tensor]) {
      if (layout != written) count += std::ssize(route(written, layout, network_.max_rank));
    }
    return count;
  }

  // The cost of transposing this tensor once.
  Cost price(std::size_t tensor) const {
    const auto& [value, ends] = network_.tensors[tensor];
    const ir::Value reader = network_.steps[ends.back().step].node;
    return {.bytes = is_movable(value.dtype()) ? value.type().size_bytes() : kProhibitiveBytes,
            .transposes = 1,
            .lone_clamps = ends.size() == 2 && reader && reader.is(tosa::kClamp) ? 1 : 0};
  }

  Network& network_;
  std::vector<std::map<Layout, std::size_t>>
      layout_counts_;        // By tensor: how many links have a layout.
  std::set<Offer> offered_;  // In this round.
  std::int64_t allowance_ = kVisitsForAnyGraph;
};

}  // namespace

void improve_schedules(Network& network) { Search(network).run(); }

}  // namespace paddock::layout
