#include "core/transforms/lower/fourier_products.h"

#include <cmath>
#include <utility>
#include <vector>

#include "core/eval/custom/fourier_plan.h"
#include "core/ir/aten/build.h"
#include "core/ir/custom/fourier.h"

namespace paddock::lower {
namespace {

using aten::operator+;  // NOLINT(misc-unused-using-decls): used as operators.
using aten::operator*;  // NOLINT(misc-unused-using-decls)
using ir::Value;

// A transform of [rows, inputs, parts], where one part is a real number and two a complex one.
// Inputs that are missing from the length are zeros.
struct Dft {
  std::int64_t length = 0;
  std::int64_t direction = -1;  // The sign of the exponent.
  std::int64_t outputs = length;
  std::int64_t output_parts = 2;
  std::vector<double> weights;  // Of each input. None means ones.
};

Value float_table(Value beside, const ir::Shape& shape, const std::vector<double>& values) {
  return beside.graph().constant(ir::Tensor::from_reals(ir::Dtype::Float32, shape, values));
}

Product product_for(Value x, const Dft& dft) {
  const std::int64_t inputs = x.dim(1);
  const std::int64_t parts = x.dim(2);
  const ir::Shape shape{dft.outputs * dft.output_parts, inputs * parts};
  std::vector<double> table;
  table.reserve(aten::table_size(shape));
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const bool is_real = row % dft.output_parts == 0;
    for (std::int64_t i = 0; i < inputs; ++i) {
      const auto [cosine, sine] =
          eval::root_of_unity(dft.direction * (row / dft.output_parts) * i, dft.length);
      const double weight = dft.weights.empty() ? 1 : dft.weights[i];
      table.push_back(weight * (is_real ? cosine : sine));
      if (parts == 2) table.push_back(weight * (is_real ? -sine : cosine));
    }
  }
  return {aten::view(x, {-1, shape[1]}), std::move(table)};
}

Value by_one_table(Value x, const Dft& dft) {
  const auto [rows, table] = product_for(x, dft);
  const Value sums =
      aten::linear(rows, float_table(x, {dft.outputs * dft.output_parts, rows.dim(1)}, table));
  return aten::view(sums, {-1, dft.outputs, dft.output_parts});
}

// Multiplies element (i, j) of [rows, i, j, 2] by the root of unity i * j.
Value with_twiddles(Value z, const Dft& dft) {
  std::vector<double> cosines;
  std::vector<double> sines;
  for (std::int64_t at = 0; at < dft.length; ++at) {
    const auto [cosine, sine] =
        eval::root_of_unity(dft.direction * (at / z.dim(2)) * (at % z.dim(2)), dft.length);
    cosines.push_back(cosine);
    sines.insert(sines.end(), {-sine, sine});
  }
  return z * float_table(z, {z.dim(1), z.dim(2), 1}, cosines) +
         aten::flip(z, -1) * float_table(z, {z.dim(1), z.dim(2), 2}, sines);
}

// Cooley and Tukey's step: as a matrix, the signal is transformed by columns and then by rows.
Value by_tables(Value x, const Dft& dft, std::int64_t longest_table) {
  auto height = static_cast<std::int64_t>(std::sqrt(dft.length));
  while (dft.length % height != 0) --height;
  if (dft.length <= longest_table || height == 1) return by_one_table(x, dft);

  const std::int64_t width = dft.length / height;
  const auto down_columns = [&](Value matrices) {
    const Value columns = aten::transpose(matrices, 1, 2);
    const Dft part{columns.dim(2), dft.direction};
    return aten::view(
        by_tables(aten::view(columns, {-1, part.length, columns.dim(3)}), part, longest_table),
        {-1, columns.dim(1), part.length, 2});
  };
  if (!dft.weights.empty()) x = x * float_table(x, {x.dim(1), 1}, dft.weights);
  x = aten::view(aten::pad(x, 1, 0, dft.length - x.dim(1)), {-1, height, width, x.dim(2)});
  const Value z = aten::transpose(down_columns(with_twiddles(down_columns(x), dft)), 1, 2);
  return aten::narrow(aten::narrow(aten::view(z, {-1, dft.length, 2}), 1, 0, dft.outputs), 2, 0,
                      dft.output_parts);
}

Value spectrogram_of(Value node, Value spectra) {
  const ir::Attributes& at = node.attributes();
  const Value re = aten::select(spectra, -1, 0);
  const Value im = aten::select(spectra, -1, 1);
  Value sizes = re * re + im * im;
  if (at.has("pedestal")) sizes = sizes + std::pow(at.real("pedestal"), 2);
  if (at.integer("power") == 1) sizes = aten::reciprocal(aten::rsqrt(sizes));
  if (at.has("bank")) sizes = aten::linear(sizes, sizes.graph().constant(at.tensor("bank")));
  return custom::takes_logarithm(node) ? logarithm_of_sums(node, sizes) : sizes;
}

// Not every target can gather. So the signal is cut into hops, and a frame is a few in a row.
Value frames_of(Value transform, Value x) {
  constexpr std::int64_t kMostHops = 32;
  const std::int64_t samples = transform.attributes().tensor("window").elements();
  const std::int64_t hop = transform.attributes().integer("hop");
  const std::int64_t count = (x.dim(-1) - samples) / hop + 1;
  const std::int64_t hops = (samples + hop - 1) / hop;
  x = aten::view(x, {-1, x.dim(-1)});
  if (count == 1) return aten::narrow(x, 1, 0, samples);
  if (hops > kMostHops) {
    ir::Ints positions(aten::table_size({count, samples}));
    for (std::int64_t i = 0; i < std::ssize(positions); ++i)
      positions[i] = i / samples * hop + i % samples;
    return aten::view(aten::take(x, 1, positions), {-1, samples});
  }
  const Value cut =
      aten::view(aten::pad(x, 1, 0, (count + hops - 1) * hop - x.dim(1)), {x.dim(0), -1, hop});
  ir::Values parts;
  for (std::int64_t i = 0; i < hops; ++i)
    parts.push_back(
        aten::narrow(aten::narrow(cut, 1, i, count), 2, 0, std::min(hop, samples - i * hop)));
  return aten::view(aten::cat(parts, 2), {-1, samples});
}

// The operand as [rows, inputs, parts], and what becomes of each row.
std::pair<Value, Dft> as_dft(Value transform, Value x) {
  const ir::Attributes& at = transform.attributes();
  Dft dft{custom::length_of(transform)};
  if (custom::has_frames(transform)) {
    dft.outputs = dft.length / 2 + 1;
    dft.weights = at.tensor("window").reals();
    x = aten::unsqueeze(frames_of(transform, x), 2);
  } else {
    x = aten::view(x, {-1, x.dim(-2), 2});
    dft.weights.assign(x.dim(1), at.real("scale"));
    if (transform.is(custom::kIrfft) || at.flag("inverse")) dft.direction = 1;
  }
  if (transform.is(custom::kIrfft)) {
    dft.output_parts = 1;
    for (std::int64_t bin = 1; bin < dft.length / 2; ++bin) dft.weights[bin] *= 2;  // Its mirror.
  }
  return {x, std::move(dft)};
}

}  // namespace

Product as_one_product(Value transform, Value x) {
  const auto [rows, dft] = as_dft(transform, x);
  return product_for(rows, dft);
}

Value by_products(Value transform, Value x, std::int64_t longest_table) {
  const auto [rows, dft] = as_dft(transform, x);
  const Value result = by_tables(rows, dft, longest_table);
  return aten::view(transform.is(custom::kSpectrogram) ? spectrogram_of(transform, result) : result,
                    transform.shape());
}

Value logarithm_of_sums(Value spectrogram, Value sums) {
  const double offset = spectrogram.attributes().real("offset");
  const double floor = spectrogram.attributes().real("floor");
  if (offset > 0) sums = sums + offset;
  return aten::log(floor > 0 ? aten::clamp(sums, floor, aten::kInfinity) : sums);
}

}  // namespace paddock::lower
