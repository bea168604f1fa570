// Real FFTs in fixed point. The stages go back and forth between two buffers in Stockham's order,
// so nothing is shuffled, and a stage's inner loop runs over neighbours that share their twiddles.
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/runtime/signal/butterflies.h"
#include "core/runtime/signal/complex.h"
#include "core/runtime/signal/signal.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime::signal {
namespace {

using std::int32_t;

template <typename T>
using Single = std::conditional_t<sizeof(T) == 2, SingleComplex16, Complex<T>>;
template <typename T>
using Widest = std::conditional_t<sizeof(T) == 2, WidestComplex16, Complex<T>>;

// From [bins, radix, series] to [radix, bins, series].
template <typename T>
struct Stage {
  const Complex<T>* source;
  Complex<T>* result;
  const Complex<T>* twiddles;  // [radix - 1, bins]
  Roots roots;
  int32_t bins;
  int32_t series;
  bool is_inverse;
};

template <std::size_t kCount, typename Make>
PADDOCK_INLINE auto array_of(Make make) {
  return [&]<int32_t... kIndex>(std::integer_sequence<int32_t, kIndex...>) {
    return std::array{make(kIndex)...};
  }(std::make_integer_sequence<int32_t, kCount>{});
}

template <typename C, std::size_t kRadix, typename T>
PADDOCK_INLINE void store_outputs(const std::array<C, kRadix>& outputs, const Stage<T>& stage,
                                  Complex<T>* first) {
  PADDOCK_UNROLL
  for (std::size_t i = 0; i < kRadix; ++i)
    outputs[i].store(first + place_of(i, kRadix, stage.is_inverse) * stage.bins * stage.series);
}

template <typename C, std::size_t kRadix, typename T>
[[gnu::noinline]] void along_series(const Stage<T>& given) {
  const Stage<T> stage = given;
  const Complex<T>* source = stage.source;
  Complex<T>* result = stage.result;
  PADDOCK_NO_UNROLL
  for (int32_t bin = 0; bin < stage.bins; ++bin, source += (kRadix - 1) * stage.series) {
    const auto twiddles = array_of<kRadix - 1>(
        [&](int32_t i) { return C::splat(stage.twiddles + i * stage.bins + bin); });
    const Complex<T>* const end = source + stage.series;
    PADDOCK_NO_UNROLL
    do {
      const auto x =
          array_of<kRadix>([&](int32_t i) { return C::load(source + i * stage.series); });
      store_outputs(butterfly(x, twiddles, stage.roots), stage, result);
      source += C::kLanes;
      result += C::kLanes;
    } while (source != end);
  }
}

template <typename C, typename T>
PADDOCK_INLINE std::array<C, 4> load_dealt(const Complex<T>* from) {
  if constexpr (C::kLanes == 1) {
    return array_of<4>([&](int32_t i) { return C::load(from + i); });
  } else {
    return C::load_dealt(from);
  }
}

// The last stage has one series, so it goes along the bins. Its radix is usually 4.
template <typename C, typename T>
[[gnu::noinline]] void along_bins(const Stage<T>& given) {
  const Stage<T> stage = given;
  PADDOCK_NO_UNROLL
  for (int32_t bin = 0; bin < stage.bins; bin += C::kLanes) {
    const auto twiddles =
        array_of<3>([&](int32_t i) { return C::load(stage.twiddles + i * stage.bins + bin); });
    store_outputs(butterfly(load_dealt<C>(stage.source + 4 * bin), twiddles, stage.roots), stage,
                  stage.result + bin);
  }
}

template <std::size_t kRadix, typename T>
void run_stage(const Stage<T>& stage) {
  using Vector = Widest<T>;
  if constexpr (sizeof(T) == 2 && kRadix == 4) {
    if (stage.series == 1 && stage.bins % Vector::kLanes == 0) return along_bins<Vector>(stage);
  }
  if (stage.series % Vector::kLanes == 0) return along_series<Vector, kRadix>(stage);
  along_series<Single<T>, kRadix>(stage);
}

// The scratch memory, of which `data` holds the latest result.
template <typename T>
struct Buffers {
  Complex<T>* data;
  Complex<T>* spare;

  Buffers(const Call& call, int32_t points)
      : data(call.at<Complex<T>>(2)), spare(data + points + 1) {}
  void swap() { std::swap(data, spare); }
};

template <typename T>
[[gnu::noinline]] void complex_fft(const Fft& fft, bool is_inverse, Buffers<T>& buffers) {
  const auto* table = Call::table_after<Complex<T>>(fft) + fft.points / 2;
  int32_t bins = 1;
  for (const int32_t radix : fft.radices) {
    if (radix == 0) break;
    const Stage<T> stage{.source = buffers.data,
                         .result = buffers.spare,
                         .twiddles = table + 2,
                         .roots = {table[0].re, table[0].im, table[1].re, table[1].im},
                         .bins = bins,
                         .series = fft.points / (bins * radix),
                         .is_inverse = is_inverse};
    switch (radix) {
      case 2: run_stage<2>(stage); break;
      case 3: run_stage<3>(stage); break;
      case 4: run_stage<4>(stage); break;
      default: run_stage<5>(stage);
    }
    buffers.swap();
    table = stage.twiddles + (radix - 1) * bins;
    bins *= radix;
  }
}

// Takes the bins from `bin` on for as long as they fill a C, and returns the next.
template <bool kIsInverse, typename C, typename T>
int32_t untangle_from(int32_t bin, const Fft& fft, const Complex<T>* source, Complex<T>* result) {
  const auto* twiddles = Call::table_after<Complex<T>>(fft);
  const int32_t points = fft.points;
  PADDOCK_NO_UNROLL
  for (; bin + C::kLanes - 1 <= points / 2; bin += C::kLanes) {
    const auto [low, high] =
        untangled<kIsInverse>(C::load(source + bin), C::load_reversed(source + points - bin),
                              C::load(twiddles + bin - 1));
    low.store(result + bin);
    high.store_reversed(result + points - bin);
  }
  return bin;
}

// All but the first bin and the last.
template <bool kIsInverse, typename T>
void untangle(const Fft& fft, Buffers<T>& buffers) {
  const int32_t rest = untangle_from<kIsInverse, Widest<T>>(1, fft, buffers.data, buffers.spare);
  if constexpr (Widest<T>::kLanes > 1)
    untangle_from<kIsInverse, Single<T>>(rest, fft, buffers.data, buffers.spare);
  buffers.swap();
}

// Tensors are copied in and out, since they need not be aligned to a complex number.
[[gnu::noinline]] void copy_row(void* to, const void* from, int32_t bytes) {
  simd::copy_bytes(static_cast<const std::int8_t*>(from), static_cast<std::int8_t*>(to), bytes);
}

template <typename T>
void forward(const Call& call) {
  using C = Complex<T>;
  const auto& fft = call.parameters<Fft>();
  Buffers<T> buffers(call, fft.points);
  for (int32_t row = 0; row < fft.rows; ++row) {
    auto* samples = reinterpret_cast<std::byte*>(buffers.data);
    const std::size_t given = fft.samples * sizeof(T);
    copy_row(samples, call.at<T>(0) + row * fft.samples, given);
    std::memset(samples + given, 0, fft.points * sizeof(C) - given);
    complex_fft(fft, false, buffers);
    const C first = divided(buffers.data[0], 2);
    untangle<false>(fft, buffers);
    buffers.data[0] = C{first.re, 0} + C{first.im, 0};
    buffers.data[fft.points] = C{first.re, 0} - C{first.im, 0};
    copy_row(call.at<T>(1) + row * 2 * (fft.points + 1), buffers.data,
             (fft.points + 1) * sizeof(C));
  }
}

template <typename T>
void inverse(const Call& call) {
  using C = Complex<T>;
  const auto& fft = call.parameters<Fft>();
  Buffers<T> buffers(call, fft.points);
  for (int32_t row = 0; row < fft.rows; ++row) {
    copy_row(buffers.data, call.at<T>(0) + row * 2 * (fft.points + 1),
             (fft.points + 1) * sizeof(C));
    const T first = buffers.data[0].re;
    const T last = buffers.data[fft.points].re;
    untangle<true>(fft, buffers);
    buffers.data[0] = divided(minus_i(C{first, first}, C{last, last}), 2);
    complex_fft(fft, true, buffers);
    copy_row(call.at<T>(1) + row * fft.samples, buffers.data, fft.samples * sizeof(T));
  }
}

}  // namespace

void rfft_int16(const Call& call) { forward<std::int16_t>(call); }
void rfft_int32(const Call& call) { forward<int32_t>(call); }
void irfft_int16(const Call& call) { inverse<std::int16_t>(call); }
void irfft_int32(const Call& call) { inverse<int32_t>(call); }

}  // namespace paddock::runtime::signal
