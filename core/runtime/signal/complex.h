// Complex numbers in Q15 and Q31: one at a time, packed in a word for the DSP extension, and four
// to a Helium vector. Products round halves up, and everything wraps.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#endif
#ifdef __ARM_FEATURE_MVE
#include <arm_mve.h>
#endif

namespace paddock::runtime::signal {

template <typename T>
struct alignas(4) Complex {
  using Wide = std::conditional_t<sizeof(T) == 2, std::int32_t, std::int64_t>;
  static constexpr std::int32_t kLanes = 1;
  static constexpr int kBits = std::numeric_limits<T>::digits;

  T re;
  T im;

  static Complex load(const Complex* from) { return *from; }
  static Complex splat(const Complex* from) { return *from; }
  // From this address downwards.
  static Complex load_reversed(const Complex* from) { return *from; }
  void store(Complex* to) const { *to = *this; }
  void store_reversed(Complex* to) const { *to = *this; }

  static Complex wrapped(Wide re, Wide im) { return {static_cast<T>(re), static_cast<T>(im)}; }
  static Complex rounded(Wide re, Wide im) {
    constexpr Wide kHalf = Wide{1} << (kBits - 1);
    return wrapped((re + kHalf) >> kBits, (im + kHalf) >> kBits);
  }
  // Sums have 32 bits before they are halved, so those of int32 can wrap.
  static Complex halves(Wide re, Wide im) {
    return wrapped(static_cast<std::int32_t>(re) >> 1, static_cast<std::int32_t>(im) >> 1);
  }

  friend Complex operator+(Complex a, Complex b) {
    return wrapped(Wide{a.re} + b.re, Wide{a.im} + b.im);
  }
  friend Complex operator-(Complex a, Complex b) {
    return wrapped(Wide{a.re} - b.re, Wide{a.im} - b.im);
  }
  // a + i * b, and a - i * b.
  friend Complex plus_i(Complex a, Complex b) {
    return wrapped(Wide{a.re} - b.im, Wide{a.im} + b.re);
  }
  friend Complex minus_i(Complex a, Complex b) {
    return wrapped(Wide{a.re} + b.im, Wide{a.im} - b.re);
  }
  friend Complex conjugate(Complex a) { return wrapped(a.re, -Wide{a.im}); }
  friend Complex mixed(Complex for_re, Complex for_im) { return {for_re.re, for_im.im}; }

  // These three round down.
  friend Complex halved(Complex a) { return halves(a.re, a.im); }
  friend Complex half_sum(Complex a, Complex b) {
    return halves(Wide{a.re} + b.re, Wide{a.im} + b.im);
  }
  friend Complex half_difference(Complex a, Complex b) {
    return halves(Wide{a.re} - b.re, Wide{a.im} - b.im);
  }

  friend Complex scaled(Complex a, std::int32_t factor) {
    return rounded(Wide{a.re} * factor, Wide{a.im} * factor);
  }
  friend Complex divided(Complex a, std::int32_t divisor) {
    return scaled(a, std::numeric_limits<T>::max() / divisor);
  }
  friend Complex product(Complex a, Complex b) {
    return rounded(Wide{a.re} * b.re - Wide{a.im} * b.im, Wide{a.re} * b.im + Wide{a.im} * b.re);
  }
  // The same, where it cannot overflow.
  friend Complex turned(Complex a, Complex twiddle) { return product(a, twiddle); }
};

using Complex16 = Complex<std::int16_t>;

#ifdef __ARM_FEATURE_SIMD32

struct PackedComplex {
  static constexpr std::int32_t kLanes = 1;
  static constexpr std::int32_t kHalf = 1 << 14;
  using C = PackedComplex;

  std::int32_t word;

  static C load(const Complex16* from) { return std::bit_cast<C>(*from); }
  static C splat(const Complex16* from) { return load(from); }
  static C load_reversed(const Complex16* from) { return load(from); }
  void store(Complex16* to) const { *to = std::bit_cast<Complex16>(*this); }
  void store_reversed(Complex16* to) const { store(to); }

  static C of_q30(std::uint32_t re, std::uint32_t im) { return of_halves(re >> 15, im << 1); }
  static C of_halves(std::uint32_t low, std::uint32_t high) {
    return {static_cast<std::int32_t>((low & 0xFFFF) | (high & 0xFFFF'0000))};
  }

  friend C operator+(C a, C b) { return {__sadd16(a.word, b.word)}; }
  friend C operator-(C a, C b) { return {__ssub16(a.word, b.word)}; }
  friend C plus_i(C a, C b) { return {__sasx(a.word, b.word)}; }
  friend C minus_i(C a, C b) { return {__ssax(a.word, b.word)}; }
  friend C conjugate(C a) { return mixed(a, C{0} - a); }
  friend C mixed(C for_re, C for_im) { return of_halves(for_re.word, for_im.word); }
  friend C halved(C a) { return half_sum(a, C{0}); }
  friend C half_sum(C a, C b) { return {__shadd16(a.word, b.word)}; }
  friend C half_difference(C a, C b) { return {__shsub16(a.word, b.word)}; }

  friend C scaled(C a, std::int32_t factor) {
    return of_q30(__smlabb(a.word, factor, kHalf), __smlatb(a.word, factor, kHalf));
  }
  // Twice the factor fits in 16 bits, which saves a shift.
  friend C divided(C a, std::int32_t divisor) {
    const std::int32_t twice = 2 * (INT16_MAX / divisor);
    return of_halves(__smlabb(a.word, twice, 2 * kHalf) >> 16, __smlatb(a.word, twice, 2 * kHalf));
  }
  friend C product(C a, C b) {
    return of_q30(__smlsd(a.word, b.word, kHalf), __smladx(a.word, b.word, kHalf));
  }
  friend C turned(C a, C twiddle) { return product(a, twiddle); }
};

using SingleComplex16 = PackedComplex;

#else

using SingleComplex16 = Complex16;

#endif

#ifdef __ARM_FEATURE_MVE

struct ComplexVector {
  static constexpr std::int32_t kLanes = 4;
  static constexpr mve_pred16_t kRealLanes = 0x3333;
  using C = ComplexVector;

  int16x8_t lanes;

  static const std::int32_t* words(const Complex16* at) {
    return reinterpret_cast<const std::int32_t*>(at);
  }
  static C of_words(int32x4_t x) { return {vreinterpretq_s16_s32(x)}; }
  static uint32x4_t downwards() { return vddupq_n_u32(kLanes - 1, 1); }

  static C load(const Complex16* from) { return {vldrhq_s16(&from->re)}; }
  static C splat(const Complex16* from) {
    return of_words(vdupq_n_s32(std::bit_cast<std::int32_t>(*from)));
  }
  static C load_reversed(const Complex16* from) {
    return of_words(vldrwq_gather_shifted_offset_s32(words(from - (kLanes - 1)), downwards()));
  }
  // Of 16 numbers, vector i takes every fourth from number i on.
  static std::array<C, 4> load_dealt(const Complex16* from) {
    const int32x4x4_t x = vld4q_s32(words(from));
    return {of_words(x.val[0]), of_words(x.val[1]), of_words(x.val[2]), of_words(x.val[3])};
  }
  void store(Complex16* to) const { vstrhq_s16(&to->re, lanes); }
  void store_reversed(Complex16* to) const {
    vstrwq_scatter_shifted_offset_s32(reinterpret_cast<std::int32_t*>(to - (kLanes - 1)),
                                      downwards(), vreinterpretq_s32_s16(lanes));
  }

  friend C operator+(C a, C b) { return {vaddq_s16(a.lanes, b.lanes)}; }
  friend C operator-(C a, C b) { return {vsubq_s16(a.lanes, b.lanes)}; }
  friend C plus_i(C a, C b) { return {vcaddq_rot90_s16(a.lanes, b.lanes)}; }
  friend C minus_i(C a, C b) { return {vcaddq_rot270_s16(a.lanes, b.lanes)}; }
  friend C conjugate(C a) { return mixed(a, {vnegq_s16(a.lanes)}); }
  friend C mixed(C for_re, C for_im) {
    return {vpselq_s16(for_re.lanes, for_im.lanes, kRealLanes)};
  }
  friend C halved(C a) { return {vshrq_n_s16(a.lanes, 1)}; }
  friend C half_sum(C a, C b) { return {vhaddq_s16(a.lanes, b.lanes)}; }
  friend C half_difference(C a, C b) { return {vhsubq_s16(a.lanes, b.lanes)}; }

  friend C scaled(C a, std::int32_t factor) {
    return {vqrdmulhq_n_s16(a.lanes, static_cast<std::int16_t>(factor))};
  }
  friend C divided(C a, std::int32_t divisor) { return scaled(a, INT16_MAX / divisor); }
  friend C product(C a, C b) {
    const int16x8_t swapped = vrev32q_s16(b.lanes);
    const int32x4_t re =
        vsubq_s32(vmullbq_int_s16(a.lanes, b.lanes), vmulltq_int_s16(a.lanes, b.lanes));
    const int32x4_t im =
        vaddq_s32(vmullbq_int_s16(a.lanes, swapped), vmulltq_int_s16(a.lanes, swapped));
    return {vrshrntq_n_s32(vrshrnbq_n_s32(vuninitializedq_s16(), re, 15), im, 15)};
  }
  // These instructions saturate.
  friend C turned(C a, C twiddle) {
    const int16x8_t re = vqrdmlsdhq_s16(vuninitializedq_s16(), a.lanes, twiddle.lanes);
    return {vqrdmladhxq_s16(re, a.lanes, twiddle.lanes)};
  }
};

using WidestComplex16 = ComplexVector;

#else

using WidestComplex16 = SingleComplex16;

#endif

}  // namespace paddock::runtime::signal
