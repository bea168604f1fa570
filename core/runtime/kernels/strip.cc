#include "core/runtime/kernels/strip.h"

namespace paddock::runtime::simd {
namespace {

struct LibraryRows {
  RowFunction& function;
  Filters filters;

  static constexpr auto copy = copy_lines;
  static constexpr auto fill = fill_lines;
  static constexpr auto add = add_line;
  void load(const Strip& strip, const std::int8_t* source, std::int8_t* target) const {
    load_with_margins(*this, strip, source, target);
  }
  void compute(const FilterRow& row, const std::int8_t* patches, std::int8_t* result) const {
    function(row, patches, filters, result);
  }
};

}  // namespace

Status sweep(const Operands& operands, RowFunction& compute_row) {
  sweep_rows(operands, LibraryRows{compute_row, {operands.at(1), operands.at(2)}});
  return Status::Ok;
}

}  // namespace paddock::runtime::simd
