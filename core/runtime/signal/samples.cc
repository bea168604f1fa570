// The routines before and after the transform, on int16.
#include <bit>
#include <cstdint>

#include "core/runtime/signal/signal.h"
#include "core/runtime/simd/simd.h"

namespace paddock::runtime::signal {
namespace {

using simd::Active;
using simd::Words;
using std::int16_t;
using std::int32_t;

int32_t largest_magnitude(const int16_t* samples, int32_t count) {
  Words least = simd::splat(int32_t{0});
  Words most = least;
  simd::for_lanes(count, [&](int32_t at, Active on) {
    const Words x = simd::load(samples + at, on);
    least = simd::min(least, x);
    most = simd::max(most, x);
  });
  return simd::fold_lanes(simd::max(most, -least),
                          [](Words a, Words b) { return simd::max(a, b); });
}

// TensorFlow Lite Micro keeps its maximum in an int16. So -32768 makes it forget all that came
// before, and then the negative samples for as long as they rise.
int32_t first_remembered(const int16_t* samples, int32_t count) {
  int32_t first = count;
  while (samples[first - 1] != INT16_MIN) --first;
  while (first < count && samples[first] < 0 && samples[first] > samples[first - 1]) ++first;
  return first;
}

}  // namespace

void window(const Call& call) {
  const auto [rows, length, shift] = call.parameters<Window>();
  const Words bits = simd::splat(shift);
  const int16_t* source = call.at<int16_t>(0);
  const int16_t* weights = call.at<int16_t>(1);
  auto* result = call.at<int16_t>(2);
  for (int32_t row = 0; row < rows; ++row, source += length, result += length) {
    simd::for_lanes(length, [&](int32_t at, Active on) {
      const Words x = simd::multiply(simd::load(source + at, on), simd::load(weights + at, on));
      simd::store(result + at, simd::saturate<int16_t>(simd::shift_right(x, bits)), on);
    });
  }
}

void headroom(const Call& call) {
  const int32_t count = call.parameters<Elements>().count;
  const int16_t* samples = call.at<int16_t>(0);
  int32_t largest = largest_magnitude(samples, count);
  if (largest > INT16_MAX) {
    const int32_t first = first_remembered(samples, count);
    largest = largest_magnitude(samples + first, count - first);
  }
  *call.at<int32_t>(1) =
      largest == 0 ? 0 : std::countl_zero(static_cast<std::uint16_t>(largest)) - 1;
}

void scale_up(const Call& call) {
  const int16_t* source = call.at<int16_t>(0);
  const Words bits = simd::splat(*call.at<int32_t>(1) & 15);
  auto* result = call.at<int16_t>(2);
  simd::for_lanes(call.parameters<Elements>().count, [&](int32_t at, Active on) {
    simd::store(result + at, simd::shift_left(simd::load(source + at, on), bits), on);
  });
}

void energy(const Call& call) {
  const int16_t* spectrum = call.at<int16_t>(0);
  auto* result = call.at<int32_t>(1);
  const Words even = simd::multiples_of(2);
  simd::for_lanes(call.parameters<Elements>().count, [&](int32_t at, Active on) {
    const Words real = simd::gather(spectrum + 2 * at, even, on);
    const Words imaginary = simd::gather(spectrum + 2 * at + 1, even, on);
    simd::store(result + at, simd::multiply_add(real, real, simd::multiply(imaginary, imaginary)),
                on);
  });
}

}  // namespace paddock::runtime::signal
