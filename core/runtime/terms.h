// The parameters of the Terms kernel: one or two terms, added and rescaled to int8 or int16.
//
// A term is a widened operand or a product of two. Residual sums, attention masks, the steps of a
// norm and the gates of a recurrent cell all have this form. Each layout of operands is one loop
// from memory to memory, which takes a third of the instructions of a Formula.
#pragma once

#include <array>
#include <cstdint>

#include "core/runtime/parameters.h"

namespace paddock::runtime {

// What an operand holds: an element for each of the result's, or one value for each line.
enum class Read : std::uint8_t { None, Int8, Int16, Int32, LineInt16, LineInt32 };

// x alone, or x * y.
struct TermLayout {
  Read x = Read::None;
  Read y = Read::None;

  bool operator==(const TermLayout&) const = default;
};

struct TermsLayout {
  TermLayout first;
  TermLayout second;

  bool operator==(const TermsLayout&) const = default;
};

// Payloads store positions in this list.
inline constexpr auto kTermsLayouts = std::to_array<TermsLayout>({
    {{Read::Int16}},
    {{Read::Int8}, {Read::Int8}},
    {{Read::Int8}, {Read::Int32}},
    {{Read::Int8}, {Read::LineInt32}},
    {{Read::Int16}, {Read::Int8}},
    {{Read::Int16}, {Read::Int16}},
    {{Read::Int16}, {Read::Int32}},
    {{Read::Int16}, {Read::LineInt32}},
    {{Read::Int8, Read::Int16}},
    {{Read::Int8, Read::LineInt16}},
    {{Read::Int16, Read::Int16}},
    {{Read::Int16, Read::Int32}},
    {{Read::Int16, Read::LineInt16}},
    {{Read::Int16, Read::Int16}, {Read::Int16}},
    {{Read::Int16, Read::Int16}, {Read::Int16, Read::Int16}},
    {{Read::Int16, Read::Int32}, {Read::Int32}},
});

struct Term {
  Widening widening;      // Of x, unless that is int32. In a product it only adds its offset.
  std::int32_t bits = 0;  // A product shifts right by these, with rounding.
};

// Operands: x and y of each term, as far as it has them; result. After a y of LineInt16 comes a
// LineInt32 that replaces `bits`.
struct Terms {
  static constexpr std::int32_t kMaxSources = 4;

  std::int32_t layout = 0;
  std::array<std::int32_t, 4> counts = {};  // Two outer loops, lines, and the elements of a line.
  std::array<std::array<std::int32_t, 3>, kMaxSources> pitches = {};  // For the outer three.
  std::array<Term, 2> terms;
  std::int32_t second_sign = 1;
  Scaling scaling;  // Small.
  Narrowing narrowing;
  std::int32_t result_width = 1;
};

}  // namespace paddock::runtime
