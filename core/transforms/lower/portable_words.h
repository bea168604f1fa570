// Tensors of uint32 and uint64 on the stock kernels, which have neither. They are held in int64,
// and nothing overflows that. The functions are those that core/runtime/signal/formulas.h asks for.
#pragma once

#include <cstdint>

#include "core/ir/graph.h"

namespace paddock::lower {

// A tensor, or one number. Of two operands, at least one must be a tensor.
class Word {
 public:
  Word(std::uint32_t number) : number_(number) {}  // NOLINT(google-explicit-constructor)
  // The low 32 bits of any integers.
  static Word of(ir::Value x);
  // Of int64 that fit already.
  static Word exactly(ir::Value x);

  // As int64.
  ir::Value value() const { return value_; }
  ir::Value beside(const Word& other) const;
  // The same bits as int32, or as int16 if they fit.
  ir::Value stored(ir::Dtype dtype = ir::Dtype::Int32) const;

  friend Word operator<<(const Word& x, const Word& bits);

 private:
  ir::Value value_;
  std::uint32_t number_ = 0;
};

Word operator+(const Word& a, const Word& b);
Word operator-(const Word& a, const Word& b);
Word operator*(const Word& a, const Word& b);
Word operator&(const Word& a, const Word& b);
Word operator>>(const Word& x, const Word& bits);
Word signed_shift(const Word& x, const Word& bits);
Word bit_length(const Word& x);
// A condition is 0 or 1.
Word is_below(const Word& a, const Word& b);
Word choose(const Word& condition, const Word& yes, const Word& no);

// high * 2^16 + low.
struct DoubleWord {
  ir::Value high;
  ir::Value low;
};

DoubleWord wide_product(const Word& tensor, const Word& factor);
DoubleWord operator+(const DoubleWord& a, const DoubleWord& b);
Word word_from(const DoubleWord& x, std::uint32_t bit);

// The int64 that the low bits of `x` stand for in a signed type of this many.
ir::Value sign_extended(ir::Value x, std::int64_t bits);

}  // namespace paddock::lower
