// Formulas that several families share, and the functions that TOSA lacks.
#pragma once

#include <optional>

#include "core/ir/aten/build.h"

namespace paddock::aten {

Value sqrt(Value x);
Value trunc(Value x);
Value round(Value x);  // Halves go to the even neighbour.
Value sign(Value x);
Value expm1(Value x);
Value log1p(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);
Value erfinv(Value x);
Value is_nan(Value x);
Value pow(Value base, double exponent);
Value pow(Value base, Value exponent);
Value relu(Value x);

// Each keeps the reduced axes.
Value sum(Value x, const Ints& dims);
Value mean(Value x, const Ints& dims);
Value vector_norm(Value x, double order, const Ints& dims);

// Running sums or products.
Value scan(const Op& op, double identity, Value x, std::int64_t dim);

Value softmax(Value x, std::int64_t dim);
// As softmax, but a row of -inf gives zeros.
Value safe_softmax(Value x, std::int64_t dim);

// As torch.matmul and F.linear.
Value matmul(Value a, Value b);
Value affine(Value x, Value weight, Value bias);

// The elements of an integer or bool tensor, if they are known when compiling.
std::optional<Ints> known_ints(Value x);
// True where column - row <= diagonal.
Value lower_triangle(ir::Graph& graph, std::int64_t rows, std::int64_t columns,
                     std::int64_t diagonal);

}  // namespace paddock::aten
