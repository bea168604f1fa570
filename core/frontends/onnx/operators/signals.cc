// Fourier transforms, their windows and their filter banks.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/frontends/onnx/operators/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/complex.h"
#include "core/transforms/decompose/fourier.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::onnx {
namespace {

Results table_as_asked(Node& n, const Shape& shape, const std::vector<double>& values) {
  const Element element = element_numbered(n.integer("output_datatype", 1));
  return Operand{cast(real_constant(n.graph(), shape, values), working_dtype_of(element)), element};
}

Results window_of_cosines(Node& n, double a, double b, double c) {
  const std::vector<double> values =
      cosine_window(n.known_integer(0), n.flag("periodic", true), a, b, c);
  return table_as_asked(n, {std::ssize(values)}, values);
}

// ONNX puts each triangle's corners on whole bins, and the last one a step short of the upper edge.
Results mel_weight_matrix(Node& n) {
  const std::int64_t bands = n.known_integer(0);
  const std::int64_t length = n.known_integer(1);
  const auto sample_hz = static_cast<double>(n.known_integer(2));
  ensure(bands > 0 && length > 0 && sample_hz > 0, "its sizes and its rate must be positive");
  const Shape shape{length / 2 + 1, bands};
  std::vector<double> weights(table_size(shape));

  const auto mel_of = [](double hertz) { return 2595 * std::log10(1 + hertz / 700); };
  const double lowest = mel_of(n.known_real(3));
  const double step = (mel_of(n.known_real(4)) - lowest) / static_cast<double>(bands + 2);
  const auto corner = [&](std::int64_t index) {
    const double hertz = 700 * (std::pow(10, (lowest + step * index) / 2595) - 1);
    const double bin = std::floor(static_cast<double>(length + 1) * hertz / sample_hz);
    ensure(step >= 0 && bin >= 0 && bin < static_cast<double>(shape[0]),
           "its edges must rise, from 0 to half of the sample rate");
    return static_cast<std::int64_t>(bin);
  };
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t peak = corner(band + 1);
    weights[peak * bands + band] = 1;
    for (const std::int64_t foot : {corner(band), corner(band + 2)}) {
      for (std::int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin)
        weights[bin * bands + band] = static_cast<double>(bin - foot) / (peak - foot);
    }
  }
  return table_as_asked(n, shape, weights);
}

// The last two axes are time, and the real and perhaps imaginary parts.
Value transformed(Value x, std::int64_t length, bool is_one_sided, bool is_inverse) {
  const std::int64_t parts = x.dim(-1);
  ensure(length > 0 && (parts == 1 || parts == 2), "the signal is empty, or not real or complex");
  const double scale = is_inverse ? 1 / static_cast<double>(length) : 1;
  if (is_one_sided && is_inverse)
    return unsqueeze(irfft(pad(x, -1, 0, 2 - parts), length, scale), -1);
  if (parts == 2)
    return narrow(fft(x, length, is_inverse, scale), -2, 0, is_one_sided ? length / 2 + 1 : length);
  Value z = rfft(squeeze(x, {-1}), length, scale);
  if (!is_one_sided) z = with_mirrored_bins(z, length);
  return is_inverse ? conjugate(z) : z;
}

Results dft(Node& n) {
  const Value x = n.input(0);
  const std::int64_t axis =
      axis_of(n.has(2) ? n.known_integer(2) : n.integer("axis", n.opset() < 20 ? 1 : -2), x.rank());
  ensure(axis < x.rank() - 1, "the last axis holds the real and imaginary parts");
  const bool is_one_sided = n.flag("onesided");
  const bool is_inverse = n.flag("inverse");
  const std::int64_t usual = is_one_sided && is_inverse ? 2 * (x.dim(axis) - 1) : x.dim(axis);
  const std::int64_t length = n.has(1) ? n.known_integer(1) : usual;
  return movedim(transformed(movedim(x, axis, -2), length, is_one_sided, is_inverse), -2, axis);
}

Results stft(Node& n) {
  // PyTorch leaves out the axis of the parts.
  const Value x = n.input(0);
  const bool is_real = x.rank() == 2 || x.dim(-1) == 1;
  const Value window = n.optional_input(2);
  const std::int64_t length = n.has(3) ? n.known_integer(3) : n.input(2).dim(0);
  Value frames = unfold(is_real ? view(x, {x.dim(0), -1}) : x, 1, length, n.known_integer(1));
  if (window) frames = frames * window;
  return transformed(is_real ? unsqueeze(frames, -1) : transpose(frames, -2, -1), length,
                     n.flag("onesided", true), false);
}

constexpr std::array kSignalTable{
    Import{"HannWindow", [](Node& n) { return window_of_cosines(n, 0.5, 0.5, 0); }},
    Import{"HammingWindow",
           [](Node& n) {
             const bool is_rounded = n.opset() >= 29;
             return window_of_cosines(n, n.real("alpha", is_rounded ? 0.54 : 25.0 / 46),
                                      n.real("beta", is_rounded ? 0.46 : 21.0 / 46), 0);
           }},
    Import{"BlackmanWindow", [](Node& n) { return window_of_cosines(n, 0.42, 0.5, 0.08); }},
    Import{"MelWeightMatrix", mel_weight_matrix},
    Import{"DFT", dft},
    Import{"STFT", stft},
};

}  // namespace

const Imports kSignalImports = kSignalTable;

}  // namespace paddock::onnx
