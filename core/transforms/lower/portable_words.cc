#include "core/transforms/lower/portable_words.h"

#include "core/ir/aten/ops.h"
#include "core/transforms/lower/portable_tosa.h"

namespace paddock::lower {
namespace {

using ir::Ints;
using ir::Value;
namespace stock = portable_tosa;

Value of_words(const ir::Op& op, const Word& a, const Word& b) {
  return stock::apply(op, a.beside(b), b.beside(a));
}

Value low_bits(Value x, std::int64_t count) {
  return stock::apply(aten::kBitwiseAnd, x, Ints{(1L << count) - 1});
}

Value without_low_bits(Value x, std::int64_t count) {
  return count == 0 ? x : stock::apply(aten::kRightShift, x, Ints{count});
}

}  // namespace

Word Word::of(Value x) { return exactly(low_bits(stock::as(x, ir::Dtype::Int64), 32)); }

Word Word::exactly(Value x) {
  Word word(0);
  word.value_ = x;
  return word;
}

Value Word::beside(const Word& other) const {
  return value_ ? value_ : stock::constant_like(other.value_, {}, {number_});
}

Value Word::stored(ir::Dtype dtype) const {
  return stock::as(sign_extended(value_, 8 * size_of(dtype)), dtype);
}

Word operator+(const Word& a, const Word& b) { return Word::of(of_words(aten::kAdd, a, b)); }
Word operator-(const Word& a, const Word& b) { return Word::of(of_words(aten::kSub, a, b)); }
Word operator*(const Word& a, const Word& b) { return word_from(wide_product(a, b), 0); }

Word operator&(const Word& a, const Word& b) {
  return Word::exactly(of_words(aten::kBitwiseAnd, a, b));
}

Word operator<<(const Word& x, const Word& bits) {
  const Word power = bits.value_ ? Word(1U << 31) >> (31 - bits) : Word(1U << bits.number_);
  return Word::of(of_words(aten::kMul, x, power));
}

Word operator>>(const Word& x, const Word& bits) {
  return Word::exactly(of_words(aten::kRightShift, x, bits));
}

Word signed_shift(const Word& x, const Word& bits) {
  return Word::of(stock::apply(aten::kRightShift, sign_extended(x.value(), 32), bits.beside(x)));
}

Word bit_length(const Word& x) { return 32 - Word::exactly(stock::leading_zeros(x.value())); }

Word is_below(const Word& a, const Word& b) {
  return Word::exactly(stock::clamped(of_words(aten::kSub, b, a), 0, 1));
}

Word choose(const Word& condition, const Word& yes, const Word& no) {
  const Value otherwise = no.beside(condition);
  const Value change = stock::apply(aten::kSub, yes.beside(condition), otherwise);
  return Word::exactly(
      stock::apply(aten::kAdd, stock::apply(aten::kMul, condition.value(), change), otherwise));
}

DoubleWord wide_product(const Word& tensor, const Word& factor) {
  return {of_words(aten::kMul, tensor >> 16, factor),
          of_words(aten::kMul, tensor & 0xFFFF, factor)};
}

DoubleWord operator+(const DoubleWord& a, const DoubleWord& b) {
  return {stock::apply(aten::kAdd, a.high, b.high), stock::apply(aten::kAdd, a.low, b.low)};
}

Word word_from(const DoubleWord& x, std::uint32_t bit) {
  if (bit >= 16) {
    const Value high = stock::apply(aten::kAdd, x.high, without_low_bits(x.low, 16));
    return Word::of(without_low_bits(low_bits(high, 48), bit - 16));
  }
  const Value high = stock::apply(aten::kMul, low_bits(x.high, 32), Ints{1L << (16 - bit)});
  return Word::of(stock::apply(aten::kAdd, high, without_low_bits(x.low, bit)));
}

Value sign_extended(Value x, std::int64_t bits) {
  const std::int64_t sign = 1L << (bits - 1);
  return stock::plus(low_bits(stock::plus(x, sign), bits), -sign);
}

}  // namespace paddock::lower
