#include "core/frontends/refusals.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>

namespace paddock {
namespace {

constexpr std::size_t kMaxListedRefusals = 100;
constexpr std::size_t kMaxListedNodes = 5;

}  // namespace

void Refusals::add(const std::string& op, const ir::Origin& origin, const Error& error) {
  auto same = std::ranges::find_if(refusals_, [&](const Refusal& refusal) {
    return refusal.op == op && refusal.cause == error.cause();
  });
  if (same == refusals_.end()) {
    if (refusals_.size() == kMaxListedRefusals) return;
    same = refusals_.insert(same, {op, error.cause(), error.advice()});
  }
  // A subgraph may be read more than once.
  if (std::string place = to_string(origin); same->seen.insert(place).second)
    same->places.push_back(std::move(place));
}

void Refusals::throw_if_any(std::string_view manual) const {
  if (refusals_.empty()) return;
  std::string lines;
  std::vector<std::string> remedies;
  for (const auto& [op, cause, remedy, places, seen] : refusals_) {
    const auto listed = std::span(places).first(std::min(places.size(), kMaxListedNodes));
    const std::size_t others = places.size() - listed.size();
    lines += fmt::format("\n  {} at {}{}: {}", op, fmt::join(listed, ", "),
                         others == 0 ? "" : fmt::format(" and {} more", others), cause);
    if (!remedy.empty() && std::ranges::count(remedies, remedy) == 0) remedies.push_back(remedy);
  }
  if (remedies.empty())
    remedies.push_back(fmt::format("See {} for what a model may contain.", manual));
  throw unsupported("Paddock cannot compile these operators:{}", lines)
      .remedy(fmt::format("{}", fmt::join(remedies, "\n")));
}

void Refusals::throw_one_or_all(std::string_view manual) const {
  if (refusals_.size() != 1 || refusals_[0].places.size() != 1) return throw_if_any(manual);
  const Refusal& lone = refusals_[0];
  throw unsupported("{}", lone.cause).at(lone.places[0]).remedy(lone.remedy);
}

}  // namespace paddock
