// Each rewrite takes one neighbour into a transform. Models move their spectra about between the
// steps, so the rewrites look through views, permutes and slices, and redo those afterwards.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/ir/custom/fourier.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/fourier/fourier.h"
#include "core/transforms/lower/constants.h"

namespace paddock::fourier {
namespace {

using namespace aten;  // NOLINT(google-build-using-namespace): formulas and lists of operators.
using custom::kSpectrogram;
using custom::kStft;
using ir::Tensor;
using ir::Uses;

bool is_move(Value node) { return is_any(node, {&kView, &kPermute, &kSlice}); }

// A tensor as moves of another.
struct Moved {
  explicit Moved(Value x) : source(x) { go_back(); }

  void go_back() {
    for (; is_move(source); source = source.operand(0)) moves.insert(moves.begin(), source);
  }
  // The same moves of another tensor.
  Value of(Value x) const {
    for (const Value move : moves) x = x.graph().add_like(move, {x});
    return x;
  }
  bool is_of_sums() const { return source.is(kSpectrogram) && !custom::takes_logarithm(source); }
  bool is_of_bins(std::int64_t power) const {
    return is_of_sums() && !source.attributes().has("bank") &&
           !source.attributes().has("pedestal") && source.attributes().integer("power") == power;
  }

  Value source;
  Values moves;
};

// Reports go on naming the result after the transform.
Value remade(Value transform, const ir::Op& op, Value signal, const ir::Attributes& attributes) {
  const ir::OriginScope scope(signal.graph(), transform);
  return signal.graph().add(op, {signal}, attributes);
}

Value with(Value transform, std::string_view name, ir::Attribute value) {
  return remade(transform, transform.op(), transform.operand(0),
                transform.attributes().with(name, std::move(value)));
}

// `factors` has one value, or one for each element.
Tensor scaled(const Tensor& tensor, const std::vector<double>& factors) {
  std::vector<double> values = tensor.reals();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i % factors.size()];
  return Tensor::from_reals(tensor.dtype(), tensor.shape(), values);
}

bool are_finite(const Tensor& tensor) {
  return std::ranges::all_of(tensor.as<float>(), [](float x) { return std::isfinite(x); });
}

// For `x op number` in either order: x and the number, if that is finite.
std::optional<std::pair<Value, double>> with_number(Value node) {
  for (const std::size_t side : {0, 1}) {
    const std::optional<double> number = lower::uniform_value(node.operand(side));
    const Value x = node.operand(1 - side);
    if (number && std::isfinite(*number) && x.shape() == node.shape()) return {{x, *number}};
  }
  return std::nullopt;
}

// ---- Before a transform of one frame in each row.

// What the rows are a view of. Null for another node.
Value rows_of(Value node) {
  if (!custom::has_frames(node)) return {};
  Value x = node.operand(0);
  if (x.dim(-1) != node.attributes().tensor("window").elements()) return {};
  while (x.is(kView)) x = x.operand(0);
  return x.rank() > 0 ? x : Value{};
}

Value of_other_rows(Value node, Value rows, const Tensor& window) {
  Shape shape = node.operand(0).shape();
  shape.back() = window.elements();
  return remade(node, node.op(), view(rows, shape), node.attributes().with("window", window));
}

Value take_window(Value node, const Uses& /*uses*/) {
  const Value product = rows_of(node);
  if (!product || !product.is(kMul)) return {};
  const Tensor& window = node.attributes().tensor("window");
  for (const std::size_t side : {0, 1}) {
    const Tensor* factors = product.operand(side).constant();
    const Value frames = product.operand(1 - side);
    if (factors == nullptr || frames.shape() != product.shape() || !are_finite(*factors)) continue;
    const std::int64_t count = factors->elements();
    if (count == 1 || (count == window.elements() && count == factors->shape().back()))
      return of_other_rows(node, frames, scaled(window, factors->reals()));
  }
  return {};
}

Value take_padding(Value node, const Uses& /*uses*/) {
  const Value padded = rows_of(node);
  if (!padded || !padded.is(kPad) || padded.dim(-1) != node.operand(0).dim(-1)) return {};
  const Value frames = padded.operand(0);
  const ir::Attributes& at = padded.attributes();
  const bool only_appends_zeros =
      at.real("value") == 0 && at.ints("before").back() == 0 && frames.dim(-1) > 0 &&
      std::equal(frames.shape().begin(), frames.shape().end() - 1, padded.shape().begin());
  if (!only_appends_zeros) return {};
  return of_other_rows(node, frames,
                       node.attributes().tensor("window").strided({frames.dim(-1)}, {1}, 0));
}

// TensorFlow cuts a signal into blocks, and picks those.
Value take_framing(Value node, const Uses& /*uses*/) {
  const Value picked = rows_of(node);
  if (!picked || !picked.is(kIndexSelect) || !picked.operand(1).is(ir::kConstant) ||
      picked.type().elements() == 0)
    return {};
  const auto axis = picked.shape().begin() + picked.attributes().integer("dim");
  const std::int64_t block = ir::element_count(Shape(axis + 1, picked.shape().end()));
  Ints positions;
  for (const std::int64_t index : picked.operand(1).constant()->ints()) {
    for (std::int64_t i = 0; i < block; ++i) positions.push_back(index * block + i);
  }
  const std::int64_t samples = node.operand(0).dim(-1);
  const std::int64_t count = std::ssize(positions) / samples;
  if (count == 0 || count * samples != std::ssize(positions)) return {};
  const std::int64_t first = positions.front();
  const std::int64_t hop = count > 1 ? positions[samples] - first : samples;
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    if (hop < 1 || positions[i] != first + i / samples * hop + i % samples) return {};
  }
  Shape signals(picked.shape().begin(), axis);
  signals.push_back(-1);
  Value signal = view(picked.operand(0), signals);
  if (first != 0 || signal.dim(-1) > positions.back() + hop)
    signal = narrow(signal, -1, first, positions.back() + 1 - first);
  return view(remade(node, node.op(), signal, node.attributes().with("hop", hop)), node.shape());
}

// ---- After a transform.

// Moves of a kStft that keep its pairs last, redone on its powers. Those have a last axis of 1.
struct Powers {
  explicit Powers(Value x) {
    const Moved moved(x);
    if (!moved.source.is(kStft)) return;
    value = unsqueeze(remade(moved.source, kSpectrogram, moved.source.operand(0),
                             moved.source.attributes().with("power", std::int64_t{2})),
                      -1);
    for (const Value move : moved.moves) {
      if (value) value = part ? value.graph().add_like(move, {value}) : redo(move);
    }
  }

  Value redo(Value move) {
    const std::int64_t last = move.rank() - 1;
    if (move.is(kView)) {
      Shape shape = move.shape();
      if (shape.empty() || std::exchange(shape.back(), 1) != 2) return {};
      return view(value, shape);
    }
    if (move.is(kPermute) && move.attributes().ints("dims").back() != last) return {};
    if (move.is(kPermute) || move.attributes().integer("dim") != last)
      return value.graph().add_like(move, {value});
    part = move.attributes().integer("start");
    return move.dim(last) == 1 ? value : Value{};
  }

  Value value;                       // Null if the tensor is no such thing.
  std::optional<std::int64_t> part;  // If the moves pick the real or the imaginary one.
};

bool is_square(Value node) { return node.is(kMul) && node.operand(0) == node.operand(1); }

Value take_added_squares(Value node, const Uses& /*uses*/) {
  // Squares may be taken before their parts are picked.
  const auto base_of = [](Value term) {
    const Moved moved(term);
    return is_square(moved.source) ? moved.of(moved.source.operand(0)) : Value{};
  };
  const Value a = base_of(node.operand(0));
  const Value b = base_of(node.operand(1));
  if (!a || !b) return {};
  const Powers first(a);
  const Powers second(b);
  const bool are_both_parts = first.part && second.part && first.part != second.part;
  return are_both_parts && first.value == second.value ? first.value : Value{};
}

Value take_summed_squares(Value node, const Uses& /*uses*/) {
  if (!is_square(node.operand(0)) || node.attributes().ints("dims") != Ints{node.rank() - 1})
    return {};
  const Powers powers(node.operand(0).operand(0));
  return powers.part ? Value{} : powers.value;
}

// A model keeps a root's slope finite by an epsilon that it adds, or that it clamps at.
Value take_root(Value node, const Uses& /*uses*/) {
  if (!node.operand(0).is(kRsqrt)) return {};
  const Moved outer(node.operand(0).operand(0));
  const Value guard = outer.source;
  const auto sum = guard.is(kAdd) ? with_number(guard) : std::nullopt;
  const bool clamps = guard.is(kClamp) && guard.attributes().real("min") >= 0 &&
                      guard.attributes().real("max") == kInfinity;
  const Moved x(sum && sum->second > 0 ? sum->first : clamps ? guard.operand(0) : guard);
  if (!x.is_of_bins(2)) return {};
  Value sizes = with(x.source, "power", std::int64_t{1});
  if (sum) sizes = with(sizes, "pedestal", std::sqrt(sum->second));
  sizes = x.of(sizes);
  if (clamps) sizes = clamp(sizes, std::sqrt(guard.attributes().real("min")), kInfinity);
  return outer.of(sizes);
}

Value take_square(Value node, const Uses& /*uses*/) {
  const Moved x(node.operand(0));
  return is_square(node) && x.is_of_bins(1) ? x.of(with(x.source, "power", std::int64_t{2}))
                                            : Value{};
}

Value take_scale(Value node, const Uses& uses) {
  const auto product = with_number(node);
  if (!product) return {};
  const Moved x(product->first);
  const auto is_single = [&](Value move) { return uses.single(move); };
  if (!custom::has_frames(x.source) || custom::takes_logarithm(x.source) || product->second <= 0 ||
      !is_single(x.source) || !std::ranges::all_of(x.moves, is_single))
    return {};
  const ir::Attributes& at = x.source.attributes();
  const std::string_view name = at.has("bank") ? "bank" : "window";
  const double factor = x.is_of_bins(2) ? std::sqrt(product->second) : product->second;
  const Value result = with(x.source, name, scaled(at.tensor(name), {factor}));
  const bool scales_pedestal = at.has("pedestal") && !at.has("bank");
  return x.of(scales_pedestal ? with(result, "pedestal", at.real("pedestal") * factor) : result);
}

// linear(x, weights), if each row of x holds the same bins of one frame.
Value with_bank(Value x, const Tensor& weights) {
  const Moved moved(x);
  const Value source = moved.source;
  const auto is_weight = [](float weight) { return std::isfinite(weight) && weight >= 0; };
  if (!moved.is_of_sums() || source.attributes().has("bank") ||
      !std::ranges::all_of(weights.as<float>(), is_weight))
    return {};
  const Tensor numbered = Tensor::from_ints(Dtype::Int32, source.shape(),
                                            ir::identity_permutation(source.type().elements()));
  const Ints positions = lower::evaluate(x, [&](Value node) {
                           return node == source ? std::optional(numbered) : std::nullopt;
                         }).ints();
  const std::int64_t bins = source.dim(-1);
  const std::int64_t width = x.dim(-1);
  Ints frames;
  for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
    if (i % width == 0) frames.push_back(positions[i] / bins);
    if (positions[i] != frames.back() * bins + positions[i % width] % bins) return {};
  }
  const std::int64_t bands = weights.elements() / width;
  std::vector<double> bank(bands * bins);
  for (std::int64_t i = 0; i < weights.elements(); ++i)
    bank[i / width * bins + positions[i % width] % bins] = weights.real_at(i);
  const Value sums = with(source, "bank", Tensor::from_reals(Dtype::Float32, {bands, bins}, bank));
  Shape shape = x.shape();
  shape.back() = bands;
  return view(take(view(sums, {-1, bands}), 0, frames), shape);
}

Value take_bank(Value node, const Uses& /*uses*/) {
  const Tensor* weights = node.operand(1).constant();
  const Value sums = weights != nullptr ? with_bank(node.operand(0), *weights) : Value{};
  return sums && node.operands().size() > 2 ? sums + node.operand(2) : sums;
}

Value take_bank_on_the_left(Value node, const Uses& /*uses*/) {
  const Tensor* copies = node.operand(0).constant();
  if (copies == nullptr || !Moved(node.operand(1)).is_of_sums()) return {};
  const Shape& shape = copies->shape();
  if (*copies != copies->strided(shape, {0, shape[2], 1}, 0)) return {};
  const Value sums = with_bank(transpose(node.operand(1), 1, 2),
                               copies->strided({shape[1], shape[2]}, {shape[2], 1}, 0));
  return sums ? transpose(sums, 1, 2) : Value{};
}

Value take_logarithm(Value node, const Uses& uses) {
  Moved x(node.operand(0));
  const auto skip = [&](const std::optional<std::pair<Value, double>>& step) {
    if (!step || step->second < 0) return 0.0;
    x.source = step->first;
    x.go_back();
    return step->second;
  };
  double floor = 0;
  if (x.source.is(kClamp) && x.source.attributes().real("max") == kInfinity)
    floor = skip({{x.source.operand(0), x.source.attributes().real("min")}});
  if (x.source.is(kMaximum)) floor = std::max(floor, skip(with_number(x.source)));
  const auto sum = x.source.is(kAdd) ? with_number(x.source) : std::nullopt;
  // Beside its logarithm, log1p has a series that needs the sums as they are.
  if (sum && sum->second == 1 && !uses.single(sum->first)) return {};
  const double offset = skip(sum);
  if (!x.is_of_sums() || !std::isfinite(floor)) return {};
  return x.of(with(with(x.source, "offset", offset), "floor", floor));
}

Value drop_series(Value node, const Uses& /*uses*/) {
  const Value plain = node.operand(2);
  if (!plain.is(kLog) || !plain.operand(0).is(kAdd)) return {};
  const Value x = plain.operand(0).operand(0);
  return Moved(x).is_of_sums() && node == log1p(x) ? plain : Value{};
}

constexpr std::array kFusions{
    ir::Rewrite{"a factor before a transform is its window", nullptr, take_window},
    ir::Rewrite{"a transform pads its frames itself", nullptr, take_padding},
    ir::Rewrite{"a transform cuts its frames itself", nullptr, take_framing},
    ir::Rewrite{"the squares of both parts add up to a power", &kAdd, take_added_squares},
    ir::Rewrite{"the squares of a pair sum to a power", &kSum, take_summed_squares},
    ir::Rewrite{"the root of a power is a magnitude", &kReciprocal, take_root},
    ir::Rewrite{"the square of a magnitude is a power", &kMul, take_square},
    ir::Rewrite{"a scale after a transform scales its weights", &kMul, take_scale},
    ir::Rewrite{"a layer of positive weights is a filter bank", &kLinear, take_bank},
    ir::Rewrite{"so is a matrix on the left", &kBmm, take_bank_on_the_left},
    ir::Rewrite{"a spectrogram takes its logarithm itself", &kLog, take_logarithm},
};

}  // namespace

ir::Graph fuse(const ir::Graph& graph, ir::Counterparts* counterparts) {
  return ir::rewrite(graph, kFusions, counterparts);
}

ir::Graph fuse_log1p(const ir::Graph& graph) {
  constexpr std::array kSeries{ir::Rewrite{"log(1 + x) will do for log1p", &kWhere, drop_series}};
  return fuse(ir::rewrite(graph, kSeries));
}

}  // namespace paddock::fourier
