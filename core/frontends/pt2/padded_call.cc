#include "core/frontends/pt2/padded_call.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "core/frontends/pt2/padded_arguments.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/selection.h"
#include "core/transforms/lower/constants.h"

namespace paddock::pt2 {
namespace padded_call {

// A rule that declines leaves the call to the ordinary decomposition, and to trace_length.
using Outcome = std::optional<PaddedResults>;

Outcome one(const Padded& x) { return PaddedResults{{x.value, x.length}}; }

bool is_variable_mask(const Padded& x) {
  return x.value && x.value.dtype() == Dtype::Bool &&
         (x.length || !lower::is_constant_expression(x.value));
}

Outcome suppression(Arguments& a) {
  if (const Length candidates = a.padded("scores").length) a.set("eligible", candidates.used);
  const Value kept = a.plain_value();
  const Length length{0, ge(kept, 0), true};
  a.counts().push_back({length.count(), length, true});
  return one({kept, length});
}

Outcome nonzero(Arguments& a) { return one(coordinates_of(a.first())); }

Outcome nonzero_columns(Arguments& a) {
  if (a.has("other")) return std::nullopt;
  const auto [coordinates, length] = coordinates_of(a.first());
  PaddedResults columns;
  for (std::int64_t axis = 0; axis < coordinates.dim(1); ++axis)
    columns.push_back({select(coordinates, 1, axis), length});
  return columns;
}

// x[:, mask], where the mask's axes start at `axis`.
Padded masked(const Padded& x, std::int64_t axis, const Padded& mask) {
  const std::int64_t end = axis + mask.value.rank();
  ensure(end <= x.value.rank(), "the mask has too many axes");
  if (x.length && (x.length.axis < axis || x.length.axis >= end)) throw mixes_entries();
  Shape shape = x.value.shape();
  shape.insert(shape.erase(shape.begin() + axis, shape.begin() + end),
               mask.value.type().elements());
  Length limit = mask.length ? mask.length : x.length;
  if (!mask.length) limit.axis -= axis;
  Padded result =
      select_where(view(x.value, shape), axis, view(Padded{mask.value, limit}.filled(0), {-1}));
  result.length.is_limited = limit.is_limited;
  return result;
}

Outcome masked_select(Arguments& a) {
  Padded x = a.first();
  Padded mask = a.padded("mask");
  const Shape shape = broadcast_shape(x.value.shape(), mask.value.shape());
  for (Padded* operand : {&x, &mask}) {
    operand->length.axis += std::ssize(shape) - operand->value.rank();
    operand->value = expand(operand->value, shape);
  }
  return one(masked(x, 0, mask));
}

// Cut or padded to `size` entries.
Padded resized(const Padded& x, std::int64_t size) {
  const std::int64_t axis = x.length.axis;
  const std::int64_t more = size - x.value.dim(axis);
  return {pad(x.value, axis, 0, more), {axis, pad(x.length.used, 0, 0, more)}};
}

// Of two selections that broadcast.
Length common_length(const Length& a, const Length& b) {
  if (!a || a.used == b.used) return b;
  const Value places = arange(a.used.graph(), std::max(a.used.dim(0), b.used.dim(0)));
  return {0, lt(places, where(eq(a.count(), 1), b.count(), a.count()))};
}

// The indices of x[a, :, b], with the coordinates of a mask's true elements in its place. As they
// broadcast, a selection that turns out to have one entry repeats it.
std::vector<Padded> without_masks(Arguments& a, const std::vector<Padded>& given) {
  std::vector<Padded> indices;
  for (const Padded& index : given) {
    if (!index.value || index.value.dtype() != Dtype::Bool) {
      indices.push_back(index);
      continue;
    }
    const auto [coordinates, length] = coordinates_of(index);
    for (std::int64_t axis = 0; axis < index.value.rank(); ++axis)
      indices.push_back({select(coordinates, 1, axis), length});
  }
  const auto is_selection = [](const Padded& x) { return x.length && x.value.rank() == 1; };
  std::int64_t fixed = 1;
  Length common;
  for (const Padded& index : indices) {
    if (is_selection(index)) common = common_length(common, index.length);
    if (index.value && !index.length && index.value.rank() > 0)
      fixed = std::max(fixed, index.value.dim(-1));
  }
  if (fixed > 1) common = {};
  for (Padded& index : indices) {
    if (!is_selection(index) || index.length.used == common.used) continue;
    const Value count = index.length.count();
    const Value is_single = eq(count, 1);
    const Term wanted = common ? Term(common.count()) : static_cast<double>(fixed);
    a.assume(logical_or(is_single, eq(count, wanted)), "indices of different lengths are combined");
    const Value all = resized(index, common ? common.used.dim(0) : fixed).value;
    index = {where(is_single, narrow(index.value, 0, 0, 1), all), common};
  }
  return indices;
}

// The axis of the only index, if that is a mask.
std::optional<std::int64_t> axis_of_lone_mask(const std::vector<Padded>& indices) {
  const auto is_given = [](const Padded& index) { return bool{index.value}; };
  const auto first = std::ranges::find_if(indices, is_given);
  if (std::ranges::count_if(indices, is_given) != 1 || first->value.dtype() != Dtype::Bool)
    return {};
  return first - indices.begin();
}

Outcome index(Arguments& a) {
  std::vector<Padded> indices = a.list("indices");
  if (!a.has_padded_operand() && std::ranges::none_of(indices, is_variable_mask)) return {};
  const Padded x = a.first();
  if (const auto axis = axis_of_lone_mask(indices)) return one(masked(x, *axis, indices[*axis]));
  indices = without_masks(a, indices);
  Values safe(indices.size());
  for (std::int64_t axis = 0; axis < std::ssize(indices); ++axis) {
    if (!indices[axis].value) continue;
    if (x.length.is_along(axis)) a.forget_length(a.name_at(0));
    safe[axis] = a.stand_in(indices_into(x, axis, indices[axis]), indices[axis].length);
  }
  a.set("indices", safe);
  return a.traced();
}

Outcome index_along(Arguments& a) {
  if (!a.has("dim")) return std::nullopt;
  const std::string_view name = a.has("index") ? "index" : "indices";
  const Padded x = a.first();
  const Padded indices = a.padded(name);
  const std::int64_t dim = axis_of(a.integer("dim"), x.value.rank());
  if (x.length.is_along(dim)) a.forget_length(a.name_at(0));
  a.set(name, a.stand_in(indices_into(x, dim, indices), indices.length));
  return a.traced();
}

// An unused entry of this integer argument could be out of range, or a divisor of zero.
template <std::size_t kPosition, int kHarmless>
Outcome with_harmless(Arguments& a) {
  const std::string_view name = a.name_at(kPosition);
  if (a.get(name).as<Value>() == nullptr) return std::nullopt;
  const Padded x = a.padded(name);
  if (!x.length || is_float(x.value.dtype())) return std::nullopt;
  a.set(name, a.stand_in(x.filled(kHarmless), x.length));
  return a.traced();
}

// The result has nothing of the operand in it, but has its length.
Outcome like_operand(Arguments& a) { return a.plain(a.first().length); }

// Unused indices write to one more slice, which is then cut off.
template <typename SetIndex>
Outcome put_with_spare_slice(Arguments& a, std::int64_t dim, const Padded& index, SetIndex set) {
  const Padded x = a.first();
  const auto size = static_cast<double>(x.value.dim(dim));
  const Value given = indices_into(x, dim, index);
  set(Padded{where(lt(given, 0), given + size, given), index.length}.filled(size));
  a.set(a.name_at(0), pad(x.value, dim, 0, 1));
  return one({pad(a.plain_value(), dim, 0, -1), x.length});
}

Outcome put_along(Arguments& a) {
  return put_with_spare_slice(a, axis_of(a.integer("dim"), a.self().rank()), a.padded("index"),
                              [&](Value index) { a.set("index", index); });
}

Outcome index_put(Arguments& a) {
  std::vector<Padded> indices = a.list("indices");
  if (!a.has_padded_operand() && std::ranges::none_of(indices, is_variable_mask)) return {};
  const Padded x = a.first();
  if (const auto axis = axis_of_lone_mask(indices)) {
    if (!a.has_padded_operand()) return std::nullopt;
    Values masks(*axis + 1);
    masks.back() = indices[*axis].filled(0);
    a.set("indices", masks);
    return a.plain(x.length);
  }
  indices = without_masks(a, indices);
  Values safe(indices.size());
  std::int64_t leader = -1;
  for (std::int64_t axis = 0; axis < std::ssize(indices); ++axis) {
    if (!indices[axis].value) continue;
    safe[axis] = indices_into(x, axis, indices[axis]);
    if (leader < 0 || indices[axis].length) leader = axis;
  }
  ensure(leader >= 0, "there is no index");
  return put_with_spare_slice(a, leader, indices[leader], [&](Value index) {
    safe[leader] = index;
    a.set("indices", safe);
  });
}

Outcome size(Arguments& a) {
  const Padded x = a.first();
  if (!x.length) return std::nullopt;
  const Value count = x.length.count();
  a.counts().push_back({count, x.length});
  if (!a.has("dim")) {
    const std::int64_t others = x.value.type().elements() / x.value.dim(x.length.axis);
    return one({others == 1 ? count : static_cast<double>(others) * count});
  }
  return axis_of(a.integer("dim"), x.value.rank()) == x.length.axis ? one({count}) : a.plain();
}

// Counting only the first entries lets a suppression stop at those.
Outcome smaller_count(Arguments& a) {
  for (const std::size_t side : {0, 1}) {
    const Count* count = a.count_behind(a.get(a.name_at(side)));
    const auto* limit = a.get(a.name_at(1 - side)).as<std::int64_t>();
    if (count == nullptr || limit == nullptr || *limit < 1) continue;
    Length length = count->length.narrowed(0, std::min(*limit, count->length.used.dim(0)));
    length.is_limited = true;
    a.counts().push_back({length.count(), length});
    return one({length.count()});
  }
  return std::nullopt;
}

// Every export of torchvision's NMS asserts that two boxes are kept, which the model does not need.
Outcome at_least(Arguments& a) {
  const Count* count = a.count_behind(a.get(a.name_at(0)));
  if (count == nullptr || !count->is_of_suppression || a.get(a.name_at(1)).number() != 2) return {};
  return PaddedResults{{true}};
}

// x[start:end:step] along `dim`, where the end or the size depends on the data.
Outcome sliced(Arguments& a, const Object& end, std::int64_t start, std::int64_t step) {
  const Padded x = a.first();
  const std::int64_t dim = axis_of(a.integer("dim", 0), x.value.rank());
  if (start < 0 || step < 1 || (x.length && x.length.axis != dim)) throw mixes_entries();
  const auto room = static_cast<double>(x.value.dim(dim));
  Length length = x.length;
  if (const double fixed = end.number().value_or(kInfinity); !end.as<Value>() && fixed >= 0) {
    length = length.narrowed(0, static_cast<std::int64_t>(std::min(fixed, room)));
    length.is_limited |= fixed <= ir::kMaxElements;
  } else {
    Value last = end.as<Value>() != nullptr
                     ? *end.as<Value>()
                     : scalar(a.graph(), Dtype::Int32, std::max(fixed, -room));
    if (bounds_of(last).least < 0)
      last = where(lt(last, 0), last + (x.length ? Term(x.length.count()) : room), last);
    length = a.length_of(last, dim, room);
    if (x.length) {
      length.used = logical_and(length.used, narrow(x.length.used, 0, 0, length.used.dim(0)));
      length.is_limited |= x.length.is_limited;
    }
  }
  start = std::min(start, length.used.dim(0));
  const std::int64_t count = (length.used.dim(0) - start + step - 1) / step;
  length = length.narrowed(start, count, step);
  length.is_doubtful = a.follows_suppression();
  return one({narrow(x.value, dim, start, count, step), length});
}

bool is_padded_along_dim(Arguments& a, std::int64_t usual) {
  if (!a.has_padded_operand()) return false;
  const Padded x = a.first();
  return x.length && x.length.axis == axis_of(a.integer("dim", usual), x.value.rank());
}

Outcome slice(Arguments& a) {
  const auto* end = a.get("end").as<Value>();
  const bool ends_at_count = end != nullptr && bounds_of(*end).most < kInfinity;
  if (!ends_at_count && !is_padded_along_dim(a, 0)) return std::nullopt;
  return sliced(a, a.get("end"), a.integer("start", 0), a.integer("step", 1));
}

Outcome entry(Arguments& a) {
  if (!is_padded_along_dim(a, 0)) return std::nullopt;
  const Padded x = a.first();
  const Value place = a.tensor("index");
  const Value count = x.length.count();
  a.assume(logical_and(lt(place, count), ge(place + count, 0)),
           "the model takes an entry that its selection lacks");
  const Value taken =
      index_select(x.value, x.length.axis, view(indices_into(x, x.length.axis, {place}), {1}));
  const bool is_view = a.get("index").number().value_or(-1) >= 0;
  return is_view ? a.plain() : one({squeeze(taken, {x.length.axis})});
}

Outcome copy(Arguments& a) {
  const auto [destination, length] = a.first();
  Padded source = a.padded("src");
  if (length) {
    if (source.length) a.set("src", resized(source, length.used.dim(0)).value);
    return a.plain(length);
  }
  // In out[:n] = x, the export may have fixed n.
  source.length.axis += destination.rank() - source.value.rank();
  return one({Padded{a.plain_value(), source.length}.filled(destination)});
}

Outcome scatter_slice(Arguments& a) {
  const Padded x = a.first();
  const Padded source = a.padded("src");
  const std::int64_t dim = axis_of(a.integer("dim", 0), x.value.rank());
  if (!source.length.is_along(dim)) return std::nullopt;
  const std::int64_t start = a.integer("start", 0);
  if (start < 0 || a.integer("step", 1) != 1) throw mixes_entries();
  const Padded part = resized(source, x.value.dim(dim) - start);
  const Padded placed{cast(pad(part.value, dim, start, 0), x.value.dtype()),
                      {dim, pad(part.length.used, 0, start, 0)}};
  return one({placed.filled(x.value), x.length});
}

Outcome concatenate(Arguments& a) {
  std::vector<Padded> parts = a.list("tensors");
  std::erase_if(parts, [](const Padded& part) { return part.value.type().elements() == 0; });
  const std::int64_t dim = axis_of(a.integer("dim", 0), parts.at(0).value.rank());
  if (std::ranges::none_of(parts, [&](const Padded& part) { return part.length.is_along(dim); }))
    return std::nullopt;
  for (Padded& part : parts) part.value = cast(part.value, a.result_dtype());
  return one(join(parts, dim));
}

Outcome pad_end(Arguments& a) {
  const Padded x = a.first();
  const auto* given = a.get("pad").as<Object::List>();
  const std::size_t place = 2 * (x.value.rank() - 1 - x.length.axis) + 1;
  if (!x.length || given == nullptr || place >= given->size()) return std::nullopt;
  Object::List amounts = *given;
  const Object after = std::exchange(amounts[place], std::int64_t{0});
  const Value amount = after.as<Value>() != nullptr
                           ? *after.as<Value>()
                           : scalar(a.graph(), Dtype::Int32, after.number().value_or(0));
  const double most = bounds_of(amount).most;
  if (a.text("mode", "constant") != "constant" || amounts[place - 1].number() != 0 ||
      most > ir::kMaxElements)
    return std::nullopt;
  a.set("pad", amounts);
  return one(extend({a.plain_value(), x.length}, x.length.axis, amount,
                    static_cast<std::int64_t>(most),
                    scalar(a.graph(), x.value.dtype(), a.real("value", 0))));
}

bool reduces_entries(Arguments& a) {
  const Padded x = a.first();
  const Ints dims = x.length && !a.has("other") ? a.ints("dim") : Ints{};
  const auto is_padded = [&](std::int64_t dim) {
    return axis_of(dim, x.value.rank()) == x.length.axis;
  };
  return x.length && !a.has("other") && (dims.empty() || std::ranges::any_of(dims, is_padded));
}

template <int kIdentity>
Outcome reduction(Arguments& a) {
  if (!reduces_entries(a)) return std::nullopt;
  a.set(a.name_at(0), a.first().filled(kIdentity));
  return a.plain();
}

Outcome average(Arguments& a) {
  if (!reduction<0>(a)) return std::nullopt;
  const Length length = a.first().length;
  const Value total = a.plain_value() * static_cast<double>(length.used.dim(0));
  return one({total / cast(length.count(), total.dtype())});
}

// Copies of the first entry change no extreme, nor where it first occurs.
Outcome extremum(Arguments& a) {
  if (!reduces_entries(a)) return std::nullopt;
  const Padded x = a.first();
  // A position among all elements would count the unused ones.
  const bool locates_among_all = !a.has("dim") && a.result_dtype() != x.value.dtype();
  if (locates_among_all && x.length.axis != 0) throw mixes_entries();
  a.set(a.name_at(0), x.filled(narrow(x.value, x.length.axis, 0, 1)));
  return a.plain();
}

// Values and positions.
PaddedResults ranked(const Padded& x, std::int64_t dim, const Length& length, bool descending) {
  const std::int64_t count = length.used.dim(0);
  Value order;
  if (x.length && !descending && is_float(x.value.dtype())) {
    // No filling ranks after a NaN, so all are sorted and the unused ones then moved to the end.
    order = rank_along(x.value, dim, {x.value.dim(dim), descending});
    order = gather(order, dim, rank_along(lt(order, x.length.count()), dim, {count}));
  } else {
    order = rank_along(x.filled_with_worst(descending), dim, {count, descending});
  }
  return {{gather(x.value, dim, order), length}, {order, length}};
}

Outcome sort(Arguments& a) {
  if (!is_padded_along_dim(a, -1)) return std::nullopt;
  return ranked(a.first(), a.first().length.axis, a.first().length, a.flag("descending"));
}

Outcome argsort(Arguments& a) {
  const Outcome both = sort(a);
  return both ? Outcome(PaddedResults{both->back()}) : both;
}

Outcome top_k(Arguments& a) {
  if (!is_padded_along_dim(a, -1) && a.get("k").as<Value>() == nullptr) return std::nullopt;
  const Padded x = a.first();
  const std::int64_t dim = axis_of(a.integer("dim", -1), x.value.rank());
  if (x.length && x.length.axis != dim) throw mixes_entries();
  const Value k = a.tensor("k");
  Length length = a.length_of(k, dim, static_cast<double>(x.value.dim(dim)));
  if (a.get("k").as<Value>() == nullptr && a.follows_suppression()) {
    // The export may have made this k of min(k, n).
    length = x.length.narrowed(0, length.used.dim(0));
    length.is_limited = length.is_doubtful = true;
  } else if (x.length) {
    a.assume(le(k, x.length.count()), "topk takes more entries than there are");
  }
  return ranked(x, dim, length, a.flag("largest", true));
}

Outcome range(Arguments& a) {
  const auto* end = a.get("end").as<Value>();
  if (end == nullptr || a.real("start", 0) != 0 || a.real("step", 1) != 1) return std::nullopt;
  const Length length = a.length_of(*end, 0);
  if (!length) return std::nullopt;
  a.set("end", length.used.dim(0));
  return a.plain(length);
}

// zeros(n, 4), or x.view(n, -1): the size becomes the most that it can be.
Outcome with_given_size(Arguments& a) {
  const std::string_view name = a.has("size") ? "size" : "shape";
  const auto* given = a.get(name).as<Object::List>();
  Object::List sizes = given != nullptr ? *given : Object::List{};
  const auto size = std::ranges::find_if(sizes, [](const Object& x) { return x.as<Value>(); });
  const Length length =
      size == sizes.end() ? Length{} : a.length_of(*size->as<Value>(), size - sizes.begin());
  if (!length) return std::nullopt;
  *size = length.used.dim(0);
  a.set(name, sizes);
  PaddedResults results = a.traced();
  if (!results.at(0).length) results[0].length = length;
  return results;
}

Outcome unchecked(Arguments&) { return PaddedResults{}; }

struct Rule {
  std::string_view names;
  Outcome (*apply)(Arguments&);
  bool may_start = false;  // It applies even if no operand is padded.
};

constexpr bool kStarts = true;

constexpr std::array kRules{
    Rule{"nms", suppression, kStarts},
    Rule{"nonzero argwhere", nonzero, kStarts},
    Rule{"where nonzero_numpy", nonzero_columns, kStarts},
    Rule{"masked_select", masked_select, kStarts},
    Rule{"index _unsafe_index", index, kStarts},
    Rule{"index_select gather take_along_dim", index_along},
    Rule{"one_hot", with_harmless<0, 0>},
    Rule{"embedding", with_harmless<1, 0>},
    Rule{"div floor_divide remainder fmod", with_harmless<1, 1>},
    Rule{"empty_like zeros_like ones_like full_like fill zero", like_operand},
    Rule{"index_put _unsafe_index_put", index_put, kStarts},
    Rule{"index_fill index_copy index_add scatter scatter_add scatter_reduce", put_along},
    Rule{"sym_size sym_numel", size},
    Rule{"sym_min", smaller_count, kStarts},
    Rule{"_operator.ge", at_least, kStarts},
    Rule{"slice slice_copy", slice, kStarts},
    Rule{"select select_copy", entry},
    Rule{"copy", copy},
    Rule{"slice_scatter", scatter_slice},
    Rule{"cat concat concatenate", concatenate},
    Rule{"pad constant_pad_nd", pad_end},
    Rule{"sum any count_nonzero", reduction<0>},
    Rule{"prod all", reduction<1>},
    Rule{"mean", average},
    Rule{"amax amin max min argmax argmin", extremum},
    Rule{"sort", sort},
    Rule{"argsort", argsort},
    Rule{"topk", top_k, kStarts},
    Rule{"arange", range, kStarts},
    Rule{"full zeros ones empty new_full new_zeros new_ones new_empty view reshape expand",
         with_given_size, kStarts},
    Rule{"_assert_tensor_metadata", unchecked},
};

// torch.ops.aten.copy_.default gives copy.
std::string_view plain_name(std::string_view target) {
  if (!target.starts_with("torch.")) return target;
  if (target.starts_with("torch.ops.")) target = target.substr(0, target.rfind('.'));
  target.remove_prefix(target.rfind('.') + 1);
  return target.ends_with('_') ? target.substr(0, target.size() - 1) : target;
}

const Rule* rule_for(std::string_view target) {
  static const auto kIndex = [] {
    std::map<std::string_view, const Rule*> index;
    for (const Rule& rule : kRules) {
      for (const auto word : std::views::split(rule.names, ' '))
        index.emplace(std::string_view(word.begin(), word.end()), &rule);
    }
    return index;
  }();
  const auto found = kIndex.find(plain_name(target));
  return found == kIndex.end() ? nullptr : found->second;
}

}  // namespace padded_call

bool may_set_length(std::string_view target) {
  const auto* rule = padded_call::rule_for(target);
  return rule != nullptr && rule->may_start;
}

std::optional<PaddedResults> decompose_padded(PaddedCall call) {
  padded_call::Arguments arguments(call);
  if (const auto* rule = padded_call::rule_for(call.target);
      rule != nullptr && (rule->may_start || arguments.has_padded_operand())) {
    if (std::optional<PaddedResults> results = rule->apply(arguments)) return results;
  }
  return arguments.has_padded_operand() ? std::optional(arguments.traced()) : std::nullopt;
}

}  // namespace paddock::pt2
