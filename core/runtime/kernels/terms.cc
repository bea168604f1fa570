#include "core/runtime/terms.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/runtime/kernels/arithmetic.h"
#include "core/runtime/kernels/clamp.h"
#include "core/runtime/kernels/kernels.h"

namespace paddock::runtime {
namespace simd {
namespace {

using Sources = std::array<const std::int8_t*, Terms::kMaxSources>;

template <Read kRead>
using ElementOf =
    std::conditional_t<kRead == Read::Int8, std::int8_t,
                       std::conditional_t<kRead == Read::Int16 || kRead == Read::LineInt16,
                                          std::int16_t, std::int32_t>>;

// Follows one source down the lines. With Read::None it does nothing.
template <Read kRead, std::size_t kSource>
class Cursor {
 public:
  [[gnu::always_inline]] Cursor(const Terms& terms, const Sources& sources) {
    if constexpr (kRead != Read::None) {
      line_ = reinterpret_cast<const ElementOf<kRead>*>(sources[kSource]);
      pitch_ = &terms.pitches[kSource].back();
    }
  }

  [[gnu::always_inline]] void begin_line() {
    if constexpr (kIsByLine) value_ = *line_;
  }
  [[gnu::always_inline]] void end_line() {
    if constexpr (kRead != Read::None) line_ = skip_bytes(line_, *pitch_);
  }

  [[gnu::always_inline]] std::int32_t value() const { return value_; }
  [[gnu::always_inline]] Words lanes(std::int32_t at, Active on) const {
    return kIsByLine ? splat(value_) : load(line_ + at, on);
  }

 private:
  static constexpr bool kIsByLine = kRead == Read::LineInt16 || kRead == Read::LineInt32;

  const ElementOf<kRead>* line_ = nullptr;
  const std::int32_t* pitch_ = nullptr;  // Registers are better spent on the inner loop.
  std::int32_t value_ = 0;
};

// A term whose first source is the kFirst of the kernel.
template <TermLayout kLayout, std::size_t kFirst>
class TermCursor {
 public:
  static constexpr std::size_t kEnd = kFirst + (kLayout.y == Read::None ? 1 : 2);

  [[gnu::always_inline]] TermCursor(const Terms& terms, const Term& term, const Sources& sources)
      : term_(in_registers(term)), x_(terms, sources), y_(terms, sources), bits_(terms, sources) {}

  [[gnu::always_inline]] void begin_line() {
    x_.begin_line();
    y_.begin_line();
    bits_.begin_line();
    // A negative shift, like a long one, shifts every bit out.
    if constexpr (kShiftsByLine) term_.bits = std::min<std::uint32_t>(bits_.value(), 32);
  }
  [[gnu::always_inline]] void end_line() {
    x_.end_line();
    y_.end_line();
    bits_.end_line();
  }

  [[gnu::always_inline]] Words lanes(std::int32_t at, Active on) const {
    Words x = x_.lanes(at, on);
    if constexpr (kLayout.x == Read::Int8) x = add(x, splat(term_.widening.offset));
    if constexpr (kLayout.y != Read::None) {
      return round_off(multiply(x, y_.lanes(at, on)), term_.bits);
    } else if constexpr (kLayout.x == Read::Int8 || kLayout.x == Read::Int16) {
      return widen(x, {.factor = term_.widening.factor, .multiplier = term_.widening.multiplier});
    }
    return x;
  }

 private:
  static constexpr bool kShiftsByLine = kLayout.y == Read::LineInt16;

  Term term_;
  Cursor<kLayout.x, kFirst> x_;
  Cursor<kLayout.y, kFirst + 1> y_;
  Cursor<kShiftsByLine ? Read::LineInt32 : Read::None, kFirst + 2> bits_;
};

template <std::size_t kLayout, typename Result>
void sum_lines(const Terms& terms, const Sources& sources, std::int8_t* results) {
  constexpr TermLayout kSecond = kTermsLayouts[kLayout].second;
  using First = TermCursor<kTermsLayouts[kLayout].first, 0>;
  First first(terms, terms.terms[0], sources);
  TermCursor<kSecond, First::kEnd> second(terms, terms.terms[1], sources);
  const Scaling scaling = in_registers(terms.scaling);
  const std::int32_t zero_point = in_registers(terms.narrowing.zero_point);
  const std::int32_t sign = in_registers(terms.second_sign);
  const std::int32_t length = terms.counts[3];
  auto* result = reinterpret_cast<Result*>(results);
  assume(length > 0);
  PADDOCK_NO_UNROLL
  for (std::int32_t lines = terms.counts[2]; lines > 0; --lines, result += length) {
    first.begin_line();
    second.begin_line();
    for_lanes(length, [&](std::int32_t at, Active on) {
      Words x = first.lanes(at, on);
      if constexpr (kSecond.x != Read::None) x = multiply_add(second.lanes(at, on), splat(sign), x);
      x = rounding_shift(high_product(x, splat(scaling.multiplier)), splat(scaling.exponent));
      if constexpr (sizeof(Result) == 1) x = add(x, splat(zero_point));
      store(result + at, saturate<Result>(x), on);
    });
    first.end_line();
    second.end_line();
  }
}

// By layout, and then by the width of the result.
constexpr auto kLoops = []<std::size_t... kLayout>(std::index_sequence<kLayout...>) {
  return std::array{
      std::array{sum_lines<kLayout, std::int8_t>, sum_lines<kLayout, std::int16_t>}...};
}(std::make_index_sequence<kTermsLayouts.size()>());

}  // namespace
}  // namespace simd

Status terms_kernel(const Operands& operands) {
  const auto& terms = operands.parameters<Terms>();
  const auto [outer, middle, lines, length] = terms.counts;
  const auto sum_lines = simd::kLoops[terms.layout][terms.result_width - 1];
  const std::size_t count = operands.count() - 1;
  std::int8_t* result = operands.at(count);
  simd::Sources sources;
  for (std::int32_t i = 0; i < outer; ++i) {
    for (std::int32_t j = 0; j < middle; ++j, result += lines * length * terms.result_width) {
      PADDOCK_NO_UNROLL
      for (std::size_t at = 0; at < count; ++at)
        sources[at] = operands.at(at) + i * terms.pitches[at][0] + j * terms.pitches[at][1];
      sum_lines(terms, sources, result);
    }
  }
  simd::clamp_results(operands.at(count), operands.size(count), terms.result_width,
                      terms.narrowing);
  return Status::Ok;
}

}  // namespace paddock::runtime
