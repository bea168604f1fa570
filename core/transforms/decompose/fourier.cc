#include "core/transforms/decompose/fourier.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/ir/custom/fourier.h"
#include "core/support/error.h"
#include "core/transforms/decompose/complex.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/decompose/slices.h"

namespace paddock::aten {
namespace {

Value resized(Value x, std::int64_t dim, std::int64_t size) {
  return pad(x, dim, 0, size - x.dim(dim));
}

Value float_vector(ir::Graph& graph, const std::vector<double>& values) {
  return graph.constant(ir::Tensor::from_reals(Dtype::Float32, {std::ssize(values)}, values));
}

// ---- torch.fft

// The axes of a transform, and its length along each. The last is the one that may be halved.
struct FftAxes {
  Ints dims;
  Ints lengths;
  double exponent = 0;  // Each axis scales the result by its length to this power.

  double scale(std::size_t i) const { return std::pow(static_cast<double>(lengths[i]), exponent); }
};

// Along the first `count` of the axes.
Value complex_to_complex(Value z, const FftAxes& axes, std::size_t count, bool is_inverse) {
  for (std::size_t i = 0; i < count; ++i) {
    const Value along_last = movedim(z, axes.dims[i], -2);
    z = movedim(fft(along_last, axes.lengths[i], is_inverse, axes.scale(i)), -2, axes.dims[i]);
  }
  return z;
}

Value real_to_complex(Value x, const FftAxes& axes, bool is_one_sided) {
  const std::size_t last = axes.dims.size() - 1;
  Value z = rfft(movedim(x, axes.dims[last], -1), axes.lengths[last], axes.scale(last));
  if (!is_one_sided) z = with_mirrored_bins(z, axes.lengths[last]);
  return complex_to_complex(movedim(z, -2, axes.dims[last]), axes, last, false);
}

Value complex_to_real(Value z, const FftAxes& axes) {
  const std::size_t last = axes.dims.size() - 1;
  z = movedim(complex_to_complex(z, axes, last, true), axes.dims[last], -2);
  return movedim(irfft(z, axes.lengths[last], axes.scale(last)), -1, axes.dims[last]);
}

// A length of -1 is that of the signal.
FftAxes fft_axes(Value x, Ints dims, Ints lengths, bool has_half_of_the_bins) {
  if (lengths.empty()) lengths.assign(dims.size(), -1);
  ensure(!dims.empty() && dims.size() == lengths.size(), "each axis needs one length");
  for (std::size_t i = 0; i < dims.size(); ++i) {
    dims[i] = axis_of(dims[i], x.rank());
    const bool is_halved = has_half_of_the_bins && i + 1 == dims.size();
    if (lengths[i] == -1) lengths[i] = is_halved ? 2 * (x.dim(dims[i]) - 1) : x.dim(dims[i]);
  }
  return {dims, lengths};
}

// The arguments of fft, fft2 and fftn differ in their names and defaults. `rank` is 0 for fftn.
FftAxes stated_axes(Call& c, int rank, bool is_inverse, bool has_half_of_the_bins) {
  const Value x = c.self();
  const Ints lengths = c.ints(rank == 1 ? "n" : "s");
  Ints dims = c.ints("dim");
  const std::int64_t count = rank > 0 ? rank : lengths.empty() ? x.rank() : std::ssize(lengths);
  for (std::int64_t dim = -count; dim < 0 && !c.has("dim"); ++dim) dims.push_back(dim);
  FftAxes axes = fft_axes(x, dims, lengths, has_half_of_the_bins);
  const std::string norm = c.text("norm", "backward");
  axes.exponent = norm == "ortho" ? -0.5 : (norm == "backward") == is_inverse ? -1 : 0;
  return axes;
}

// Of _fft_r2c, _fft_c2r and _fft_c2c.
FftAxes decomposed_axes(Call& c) {
  FftAxes axes = fft_axes(c.self(), c.ints("dim"), {}, false);
  axes.lengths.back() = c.integer("last_dim_size", axes.lengths.back());
  axes.exponent = -0.5 * c.real("normalization");
  return axes;
}

// For a real signal, the two directions give conjugates.
template <int kRank, bool kInverse, bool kOneSided>
Object to_spectrum(Call& c) {
  const FftAxes axes = stated_axes(c, kRank, kInverse, false);
  const Value x = c.promoted_self();
  if (is_marked(x))
    return marked(complex_to_complex(pairs_of(x), axes, axes.dims.size(), kInverse));
  const Value z = real_to_complex(x, axes, kOneSided);
  return marked(kInverse ? conjugate(z) : z);
}

template <int kRank, bool kInverse>
Object to_signal(Call& c) {
  const Value z = pairs_of(c.self());
  return complex_to_real(kInverse ? z : conjugate(z), stated_axes(c, kRank, kInverse, true));
}

Object fft_c2c(Call& c) {
  const FftAxes axes = decomposed_axes(c);
  return marked(complex_to_complex(pairs_of(c.self()), axes, axes.dims.size(), !c.flag("forward")));
}

template <bool kInverse>
Object shift_spectrum(Call& c) {
  Value x = c.self();
  for (const std::int64_t dim : c.has("dim") ? c.ints("dim") : ir::identity_permutation(x.rank())) {
    const std::int64_t first = (x.dim(dim) + (kInverse ? 0 : 1)) / 2;
    x = cat({narrow(x, dim, first, x.dim(dim) - first), narrow(x, dim, 0, first)}, dim);
  }
  return x;
}

template <bool kOneSided>
Object frequencies(Call& c) {
  const std::int64_t length = c.integer("n");
  std::vector<double> values(table_size({kOneSided ? length / 2 + 1 : length}));
  for (std::int64_t bin = 0; bin < std::ssize(values); ++bin) {
    values[bin] = static_cast<double>(kOneSided || 2 * bin < length ? bin : bin - length) /
                  (static_cast<double>(length) * c.real("d", 1));
  }
  return float_vector(c.graph(), values);
}

// ---- torch.stft and torch.istft

struct Framing {
  explicit Framing(Call& c)
      : length(c.integer("n_fft")),
        hop(c.integer("hop_length", length / 4)),
        used(c.integer("win_length", length)),
        window(c.has("window") ? c.tensor("window") : full(c.graph(), Dtype::Float32, {used}, 1)),
        is_window_complex(is_marked(window)) {
    ensure(hop > 0 && used <= length && window.shape() == Shape{used},
           "the hop or the window does not suit the frames");
    const std::int64_t before = (length - used) / 2;
    window = pad(is_window_complex ? pairs_of(window) : window, 0, before, length - used - before);
  }

  std::int64_t length;
  std::int64_t hop;
  std::int64_t used;
  Value window;  // Padded to the length.
  bool is_window_complex;
};

// torch.stft pads before it calls the operator, but another overload leaves that to it.
Value padded_signal(Call& c, Value x, std::int64_t dim, const Framing& framing) {
  const bool has_modes = c.facts().overload == "center";
  const std::string mode = c.text("pad_mode", has_modes ? "reflect" : "constant");
  std::int64_t size = c.flag("align_to_window") ? (framing.length - framing.used) / 2 : 0;
  if (c.flag("center", has_modes)) size = framing.length / 2;
  if (size == 0 || mode == "constant") return pad(x, dim, size, size);
  if (mode != "reflect")
    throw unsupported("the padding mode {} is not supported", mode).remedy("Call torch.stft.");
  const auto mirrored = [&](std::int64_t first) { return flip(narrow(x, dim, first, size), dim); };
  return cat({mirrored(1), x, mirrored(x.dim(dim) - 1 - size)}, dim);
}

Object stft(Call& c) {
  const Framing framing(c);
  const Value x = c.self();
  const std::int64_t dim = x.rank() - 1;
  const bool is_complex = is_marked(x) || framing.is_window_complex;
  const Value signal = padded_signal(c, is_complex ? pairs_of(x) : x, dim, framing);
  const Value frames = unfold(signal, dim, framing.length, framing.hop);
  const double scale = c.flag("normalized") ? 1 / std::sqrt(framing.length) : 1;
  const bool is_one_sided = c.flag("onesided", !is_complex);
  Value z;
  if (is_complex) {
    const Value pairs = transpose(frames, -2, -1);
    z = fft(framing.is_window_complex ? complex_product(pairs, framing.window)
                                      : pairs * unsqueeze(framing.window, 1),
            framing.length, false, scale);
  } else {
    z = rfft(frames * framing.window, framing.length, scale);
    if (!is_one_sided) z = with_mirrored_bins(z, framing.length);
  }
  z = transpose(z, dim, dim + 1);
  return c.flag("return_complex", is_complex) ? marked(z) : z;
}

// Of [..., frames, length]. Each frame is cut into hops, and each hop's part is added where it
// lies.
Value overlap_add(Value frames, std::int64_t hop) {
  const std::int64_t length = frames.dim(-1);
  const std::int64_t hops = (length + hop - 1) / hop;
  Value total;
  for (std::int64_t i = 0; i < hops; ++i) {
    const Value part = narrow(frames, -1, i * hop, std::min(hop, length - i * hop));
    const Value placed = pad(resized(part, -1, hop), -2, i, hops - 1 - i);
    total = total ? total + placed : placed;
  }
  Shape shape(frames.shape().begin(), frames.shape().end() - 1);
  shape.back() = -1;
  return resized(view(total, shape), -1, length + hop * (frames.dim(-2) - 1));
}

Object istft(Call& c) {
  c.ignore({"onesided"});  // The number of bins tells.
  const Framing framing(c);
  const Value window = framing.window;
  if (framing.is_window_complex) throw unsupported("istft takes no complex window");
  const Value z = transpose(pairs_of(c.self()), -3, -2);
  const double scale = std::pow(framing.length, c.flag("normalized") ? -0.5 : -1);
  const bool is_complex = c.flag("return_complex");
  const Value frames = is_complex ? movedim(fft(z, framing.length, true, scale), -1, 0)
                                  : irfft(z, framing.length, scale);

  const Value sums = overlap_add(frames * window, framing.hop);
  const Value weights =
      overlap_add(expand(window * window, {frames.dim(-2), framing.length}), framing.hop);
  const std::int64_t start = c.flag("center", true) ? framing.length / 2 : 0;
  const std::int64_t wanted = c.integer("length", sums.dim(-1) - 2 * start);
  const std::int64_t kept = std::min(wanted, sums.dim(-1) - start);
  const Value y =
      resized(narrow(sums, -1, start, kept) / narrow(weights, 0, start, kept), -1, wanted);
  return is_complex ? marked(movedim(y, 0, -1)) : y;
}

// ---- Windows

// `shape` takes the share of the period. PyTorch's window of one sample is always 1.
template <typename Function>
std::vector<double> window_values(std::int64_t length, bool is_periodic, Function shape) {
  std::vector<double> values(table_size({length}));
  const auto period = static_cast<double>(is_periodic ? length : length - 1);
  for (std::int64_t i = 0; i < length; ++i) values[i] = shape(static_cast<double>(i) / period);
  return values;
}

template <typename Function>
Value torch_window(Call& c, Function shape) {
  const std::int64_t length = c.integer("window_length");
  const std::vector<double> values = window_values(length, c.flag("periodic", true), shape);
  return float_vector(c.graph(), length == 1 ? std::vector{1.0} : values);
}

auto raised_cosine(double a, double b, double c = 0) {
  return [=](double share) {
    const double angle = 2 * std::numbers::pi * share;
    return a - b * std::cos(angle) + c * std::cos(2 * angle);
  };
}

Object kaiser_window(Call& c) {
  const double beta = std::abs(c.real("beta", 12));
  ensure(beta < 700, "beta is too large");
  return torch_window(c, [&](double share) {
    const double radius = 2 * std::sqrt(std::max(share * (1 - share), 0.0));
    return std::cyl_bessel_i(0, beta * radius) / std::cyl_bessel_i(0, beta);
  });
}

constexpr std::array kFourierTable{
    Operator{"fft_fft", to_spectrum<1, false, false>},
    Operator{"fft_fft2", to_spectrum<2, false, false>},
    Operator{"fft_fftn", to_spectrum<0, false, false>},
    Operator{"fft_ifft", to_spectrum<1, true, false>},
    Operator{"fft_ifft2", to_spectrum<2, true, false>},
    Operator{"fft_ifftn", to_spectrum<0, true, false>},
    Operator{"fft_rfft", to_spectrum<1, false, true>},
    Operator{"fft_rfft2", to_spectrum<2, false, true>},
    Operator{"fft_rfftn", to_spectrum<0, false, true>},
    Operator{"fft_ihfft", to_spectrum<1, true, true>},
    Operator{"fft_ihfft2", to_spectrum<2, true, true>},
    Operator{"fft_ihfftn", to_spectrum<0, true, true>},
    Operator{"fft_irfft", to_signal<1, true>},
    Operator{"fft_irfft2", to_signal<2, true>},
    Operator{"fft_irfftn", to_signal<0, true>},
    Operator{"fft_hfft", to_signal<1, false>},
    Operator{"fft_hfft2", to_signal<2, false>},
    Operator{"fft_hfftn", to_signal<0, false>},
    Operator{"_fft_r2c",
             [](Call& c) {
               return marked(real_to_complex(c.self(), decomposed_axes(c), c.flag("onesided")));
             }},
    Operator{"_fft_c2r",
             [](Call& c) { return complex_to_real(pairs_of(c.self()), decomposed_axes(c)); }},
    Operator{"_fft_c2c", fft_c2c},
    Operator{"fft_fftshift", shift_spectrum<false>},
    Operator{"fft_ifftshift", shift_spectrum<true>},
    Operator{"fft_fftfreq", frequencies<false>},
    Operator{"fft_rfftfreq", frequencies<true>},
    Operator{"stft", stft},
    Operator{"istft", istft},
    Operator{"hann_window", [](Call& c) { return torch_window(c, raised_cosine(0.5, 0.5)); }},
    Operator{"hamming_window",
             [](Call& c) {
               return torch_window(c, raised_cosine(c.real("alpha", 0.54), c.real("beta", 0.46)));
             }},
    Operator{"blackman_window",
             [](Call& c) { return torch_window(c, raised_cosine(0.42, 0.5, 0.08)); }},
    Operator{"bartlett_window",
             [](Call& c) {
               return torch_window(c, [](double share) { return 1 - std::abs(2 * share - 1); });
             }},
    Operator{"kaiser_window", kaiser_window},
};

}  // namespace

const Family kFourierTransforms{"Fourier transforms and windows", kFourierTable};

Value fft(Value pairs, std::int64_t length, bool is_inverse, double scale) {
  return pairs.graph().add(custom::kFft, {resized(pairs, -2, length)},
                           {{"inverse", is_inverse}, {"scale", scale}});
}

// The signal is the one frame of a short-time transform.
Value rfft(Value x, std::int64_t length, double scale) {
  const std::int64_t used = table_size({std::min(length, x.dim(-1))});
  const Value frame =
      x.graph().add(custom::kStft, {narrow(x, -1, 0, used)},
                    {{"length", length},
                     {"hop", used},
                     {"window", ir::Tensor::filled(Dtype::Float32, {used}, scale)}});
  return squeeze(frame, {-3});
}

Value irfft(Value pairs, std::int64_t length, double scale) {
  pairs = resized(pairs, -2, length / 2 + 1);
  if (length % 2 != 0)
    return real_part(fft(with_mirrored_bins(pairs, length), length, true, scale));
  return pairs.graph().add(custom::kIrfft, {pairs}, {{"length", length}, {"scale", scale}});
}

Value with_mirrored_bins(Value pairs, std::int64_t length) {
  if (length < 3) return pairs;
  return cat({pairs, conjugate(flip(narrow(pairs, -2, 1, (length - 1) / 2), -2))}, -2);
}

Value added_as_frames(Value x, std::int64_t dim, Value indices, Value values) {
  constexpr std::int64_t kMostOverlaps = 32;
  const Ints positions = known_ints(indices).value_or(Ints{});
  const std::int64_t count = std::ssize(positions);
  std::int64_t length = 0;
  while (length < count && positions[length] == length) ++length;
  if (length == 0 || length == count || count % length != 0) return {};
  const std::int64_t hop = positions[length];
  if (hop > length || hop * kMostOverlaps < length || positions.back() >= x.dim(dim)) return {};
  for (std::int64_t i = 0; i < count; ++i) {
    if (positions[i] != i / length * hop + i % length) return {};
  }
  values = movedim(values, dim, -1);
  Shape shape = values.shape();
  shape.back() = count / length;
  shape.push_back(length);
  return x + movedim(resized(overlap_add(view(values, shape), hop), -1, x.dim(dim)), -1, dim);
}

std::vector<double> cosine_window(std::int64_t length, bool is_periodic, double a, double b,
                                  double c) {
  return window_values(length, is_periodic, raised_cosine(a, b, c));
}

}  // namespace paddock::aten
