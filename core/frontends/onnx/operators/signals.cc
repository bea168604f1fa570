// Fourier transforms, and their windows.
#include <array>

#include "core/frontends/onnx/operators/operators.h"
#include "core/support/error.h"
#include "core/transforms/decompose/complex.h"
#include "core/transforms/decompose/fourier.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::onnx {
namespace {

Results window_of_cosines(Node& n, double a, double b, double c) {
  const std::vector<double> values =
      cosine_window(n.known_integer(0), n.flag("periodic", true), a, b, c);
  const Element element = element_numbered(n.integer("output_datatype", 1));
  return Operand{
      cast(real_constant(n.graph(), {std::ssize(values)}, values), working_dtype_of(element)),
      element};
}

// The last two axes are time, and the real and perhaps imaginary parts.
Value transformed(Value x, std::int64_t length, bool is_one_sided, bool is_inverse) {
  const std::int64_t parts = x.dim(-1);
  ensure(length > 0 && (parts == 1 || parts == 2), "the signal is empty, or not real or complex");
  const double scale = is_inverse ? 1 / static_cast<double>(length) : 1;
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
  if (is_one_sided && is_inverse) throw unsupported("a one-sided inverse is not supported");
  const std::int64_t length = n.has(1) ? n.known_integer(1) : x.dim(axis);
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
    Import{"DFT", dft},
    Import{"STFT", stft},
};

}  // namespace

const Imports kSignalImports = kSignalTable;

}  // namespace paddock::onnx
