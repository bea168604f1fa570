// Sums and products that end in int8 or int16, for the Terms kernel.
#include "core/runtime/terms.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/backends/cortex_m/product.h"
#include "core/backends/cortex_m/quantized.h"
#include "core/backends/cortex_m/select.h"
#include "core/backends/cortex_m/walk.h"
#include "core/ir/tosa/ops.h"

namespace paddock::cortex_m {
namespace {

using ir::Dtype;
using runtime::Read;

struct Term {
  runtime::TermLayout layout;
  runtime::Term parameters;
  std::vector<Factor> sources;  // A null source is a constant that holds `parameters.bits`.
};

class TermMatcher {
 public:
  TermMatcher(ir::Value result, const Fusion& fusion) : result_(result), fusion_(fusion) {}

  std::optional<Term> product(ir::Value node) const {
    std::optional<Product> product = match_product(node, fusion_);
    if (!product || node.shape() != result_.shape()) return std::nullopt;
    if (!fusion_.across_operators() && product->node.origin().node != result_.origin().node)
      return std::nullopt;
    auto& [x, y] = product->factors;
    if (read_of(y) < read_of(x)) std::swap(x, y);
    Term term{.layout = {read_of(x), read_of(y)},
              .parameters = {.widening = {.offset = x.offset}, .bits = product->bits},
              .sources = {x, y}};
    if (term.layout.x == Read::None) return std::nullopt;
    if (term.layout.y == Read::LineInt16) {
      const ir::Value shifts = product->shifts;
      if (shifts && !is_by_line(shifts.shape())) return std::nullopt;
      term.sources.push_back({shifts, shifts ? shifts.shape() : ir::Shape(result_.rank(), 1)});
    } else if (product->shifts) {
      return std::nullopt;
    }
    return term;
  }

  std::optional<Term> addend(ir::Value node) const {
    const Factor stored{node, node.shape()};
    if (const Read read = read_of(stored); read != Read::None)
      return Term{.layout = {read}, .sources = {stored}};
    const std::optional<Widened> widened = match_widened(node);
    if (!widened) return product(node);
    const Factor narrow{widened->source, node.shape()};
    if (read_of(narrow) == Read::None) return std::nullopt;
    return Term{{read_of(narrow)}, {widened->widening}, {narrow}};
  }

 private:
  bool is_by_line(const ir::Shape& shape) const {
    for (std::int64_t axis = result_.rank(); axis-- > 0;) {
      if (result_.dim(axis) > 1) return shape[axis] == 1;
    }
    return false;
  }

  // A Formula does without a large int32 tensor, so this must not ask for one.
  Read read_of(const Factor& factor) const {
    constexpr std::int64_t kMuchSmaller = 4;
    const bool by_line = is_by_line(factor.shape);
    switch (factor.source.dtype()) {
      case Dtype::Int8: return by_line ? Read::None : Read::Int8;
      case Dtype::Int16: return by_line ? Read::LineInt16 : Read::Int16;
      default:
        if (by_line) return Read::LineInt32;
        const bool is_cheap =
            factor.source.constant() != nullptr ||
            kMuchSmaller * ir::element_count(factor.shape) <= result_.type().elements();
        return is_cheap ? Read::Int32 : Read::None;
    }
  }

  ir::Value result_;  // The int32 node.
  const Fusion& fusion_;
};

// Completes `terms`, which has the sign, the scaling and the narrowing.
std::optional<Task> task_of(ir::Value node, ir::Value principal, const Term& first,
                            const Term& second, runtime::Terms terms) {
  const auto* layout =
      std::ranges::find(runtime::kTermsLayouts, runtime::TermsLayout{first.layout, second.layout});
  if (layout == runtime::kTermsLayouts.end()) return std::nullopt;
  std::vector<Factor> sources = first.sources;
  sources.insert(sources.end(), second.sources.begin(), second.sources.end());
  std::vector<ir::Shape> shapes;
  for (const Factor& source : sources) shapes.push_back(source.shape);
  const Walk walk(principal.shape(), shapes);
  if (!walk.fits()) return std::nullopt;

  terms.layout = int32(layout - runtime::kTermsLayouts.begin());
  terms.counts = walk.counts();
  terms.terms = {first.parameters, second.parameters};
  terms.result_width = int32(size_of(node.dtype()));
  Task task{.kernel = runtime::Kernel::Terms, .principal = principal};
  for (const auto& [source, shape, offset] : sources) {
    if (!source) {
      task.operands.push_back({.data = struct_bytes(first.parameters.bits)});
      continue;
    }
    terms.pitches.at(task.operands.size()) = walk.source_of(shape, source.dtype()).pitches;
    const bool in_place =
        shape == principal.shape() && size_of(source.dtype()) >= terms.result_width;
    task.operands.push_back({.value = source, .in_place = in_place});
  }
  task.parameters = struct_bytes(terms);
  return task;
}

// A RESCALE of int16 is that of the same values with 14 more bits.
std::optional<Task> rescale_task(ir::Value node) {
  constexpr std::int32_t kMoreBits = 14;
  const std::optional<tosa::Rescale> rescale = signed_rescale(node);
  if (!rescale || rescale->per_channel() || rescale->double_round ||
      node.operand(0).dtype() != Dtype::Int16)
    return std::nullopt;
  runtime::Scaling scaling = scaling_of(*rescale);
  scaling.exponent -= kMoreBits;
  if (!scaling.is_small() || scaling.exponent < -31) return std::nullopt;
  const Term term{.layout = {Read::Int16},
                  .parameters = {.widening = {.factor = 4 << kMoreBits, .multiplier = 1 << 30}},
                  .sources = {{node.operand(0), node.shape()}}};
  return task_of(node, node, term, {},
                 {.scaling = scaling, .narrowing = narrowing_to(node.dtype(), rescale->output_zp)});
}

}  // namespace

std::optional<Task> match_terms(ir::Value node, const Fusion& fusion) {
  if (node.dtype() != Dtype::Int8 && node.dtype() != Dtype::Int16) return std::nullopt;
  const std::optional<Narrowed> narrowed = match_narrowed(node, fusion);
  if (!narrowed) return rescale_task(node);
  const ir::Value total = narrowed->source;
  if (total.dtype() != Dtype::Int32 || !fusion.is_private(total) ||
      narrowed->rescale.per_channel() || narrowed->rescale.double_round ||
      !narrowed->scaling().is_small())
    return std::nullopt;

  const TermMatcher match(total, fusion);
  const runtime::Terms terms{.second_sign = total.is(tosa::kSub) ? -1 : 1,
                             .scaling = narrowed->scaling(),
                             .narrowing = narrowed->narrowing};
  if (!total.is(tosa::kAdd) && !total.is(tosa::kSub)) {
    const std::optional<Term> product = match.product(total);
    if (!product) return std::nullopt;
    return task_of(node, match_product(total, fusion)->node, *product, {}, terms);
  }
  const std::optional<Term> left = match.addend(total.operand(0));
  const std::optional<Term> right = match.addend(total.operand(1));
  if (!left || !right) return std::nullopt;
  std::optional<Task> task = task_of(node, total, *left, *right, terms);
  return task || total.is(tosa::kSub) ? task : task_of(node, total, *right, *left, terms);
}

}  // namespace paddock::cortex_m
