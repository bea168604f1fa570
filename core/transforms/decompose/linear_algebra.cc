#include <algorithm>
#include <array>
#include <cmath>

#include "core/support/error.h"
#include "core/transforms/decompose/einsum.h"
#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"
#include "core/transforms/lower/constants.h"

namespace paddock::aten {
namespace {

Value left(Call& c) { return c.promoted_self(); }
Value right(Call& c) { return c.promoted(c.name_at(1)); }

// beta * self + alpha * (a @ b), in which a beta of 0 also hides NaNs.
Object add_product(Call& c) {
  const Value a = right(c);
  const Value b = c.promoted(c.name_at(2));
  const double beta = c.real("beta", 1);
  const double alpha = c.real("alpha", 1);
  const Value addend = left(c);
  if (alpha == 1 && beta == 1 && b.rank() == 2 && lower::is_constant_expression(b)) {
    return affine(a, transpose(b, 0, 1), addend);
  }
  const Value product = matmul(a, b) * alpha;
  return beta == 0 ? product : product + addend * beta;
}

Object bilinear(Call& c) {
  const Value product = einsum("...i,oij,...j->...o", {left(c), c.tensor("weight"), right(c)});
  return c.has("bias") ? product + c.tensor("bias") : product;
}

// What bilinear decomposes into: three operands gain axes, are multiplied, and some axes summed.
Object trilinear(Call& c) {
  c.ignore({"unroll_dim"});
  const std::int64_t rank = c.self().rank() + std::ssize(c.ints("expand1"));
  const auto labels_without = [&](std::string_view name) {
    std::string labels = std::string("abcdefghijklmnop").substr(0, rank);
    for (const std::int64_t dim : c.ints(name)) labels.at(axis_of(dim, rank)) = ' ';
    return labels;
  };
  return einsum(fmt::format("{},{},{}->{}", labels_without("expand1"), labels_without("expand2"),
                            labels_without("expand3"), labels_without("sumdim")),
                {c.tensor("i1"), c.tensor("i2"), c.tensor("i3")});
}

Object tensordot(Call& c) {
  // Contracted axes go last in `a` and first in `b`.
  const auto arrange = [&](Value x, Ints contracted, bool goes_first, Shape& kept) {
    for (std::int64_t& dim : contracted) dim = axis_of(dim, x.rank());
    Ints dims = ir::identity_permutation(x.rank());
    std::erase_if(dims, [&](std::int64_t dim) { return std::ranges::count(contracted, dim) != 0; });
    for (const std::int64_t dim : dims) kept.push_back(x.dim(dim));
    const std::int64_t inner = ir::element_count(ir::permuted(x.shape(), contracted));
    dims.insert(goes_first ? dims.begin() : dims.end(), contracted.begin(), contracted.end());
    return view(permute(x, dims), goes_first ? Shape{inner, -1} : Shape{-1, inner});
  };
  Shape shape;
  const Value a = arrange(left(c), c.ints("dims_self"), false, shape);
  const Value b = arrange(right(c), c.ints("dims_other"), true, shape);
  return view(matmul(a, b), shape);
}

Object einsum_call(Call& c) {
  c.ignore({"path"});
  Values operands = c.tensors("tensors");
  for (Value& operand : operands) operand = cast(operand, c.result_dtype());
  return einsum(c.text("equation"), operands);
}

// Grouped-query attention shares each head of keys and values among neighbouring query heads.
Value share_heads(Value x, std::int64_t heads) {
  Shape shape = x.shape();
  shape.insert(shape.end() - 2, heads / std::max<std::int64_t>(x.dim(-3), 1));
  const Value repeated = expand(unsqueeze(x, -3), shape);
  shape.erase(shape.end() - 3);
  shape[shape.size() - 3] = heads;
  return view(repeated, shape);
}

Object attention(Call& c) {
  if (c.real("dropout_p", 0) != 0) {
    throw unsupported("attention with dropout is random")
        .remedy("Call model.eval(), and pass dropout_p=0.");
  }
  const Value query = c.tensor("query");
  Value key = c.tensor("key");
  Value value = c.tensor("value");
  if (c.flag("enable_gqa") && query.dim(-3) != key.dim(-3)) {
    key = share_heads(key, query.dim(-3));
    value = share_heads(value, query.dim(-3));
  }
  const double scale = c.real("scale", 1 / std::sqrt(query.dim(-1)));
  Value scores = matmul(query * scale, transpose(key, -2, -1));
  if (c.flag("is_causal"))
    scores = where(lower_triangle(c.graph(), query.dim(-2), key.dim(-2), 0), scores, -kInfinity);
  const Value mask = c.optional_tensor("attn_mask");
  if (!mask) return matmul(softmax(scores, -1), value);
  scores = mask.dtype() == Dtype::Bool ? where(mask, scores, -kInfinity) : scores + mask;
  return matmul(safe_softmax(scores, -1), value);
}

constexpr std::array kLinearAlgebraTable{
    Operator{"linear",
             [](Call& c) { return affine(left(c), right(c), c.optional_tensor("bias")); }},
    Operator{"bilinear", bilinear},
    Operator{"_trilinear", trilinear},
    Operator{"matmul linalg_matmul mm bmm mv dot vdot _int_mm",
             [](Call& c) { return matmul(left(c), right(c)); }},
    Operator{"addmm addmv baddbmm", add_product},
    Operator{"outer ger", [](Call& c) { return unsqueeze(left(c), 1) * right(c); }},
    Operator{"tensordot", tensordot},
    Operator{"einsum", einsum_call, Aliasing::IfOnlyMoved},
    Operator{"scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", attention},
};

}  // namespace

const Family kLinearAlgebra{"Matrix products and attention", kLinearAlgebraTable, true};

}  // namespace paddock::aten
