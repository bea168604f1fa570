"""Arithmetic on two or three operands: broadcasting, scalars, promotion and integers."""

import torch

from table.case import (
    BOTH_WIDTHS,
    INT8,
    Case,
    Net,
    bools,
    exactly,
    int32s,
    integers,
    normal,
    uniform,
)
from table.saved import MIXED

aten = torch.ops.aten
X = normal(2, 3, 7)
WIDE = normal(2, 3, 7, scale=6, mean=2)
POSITIVE = uniform(0.5, 3, 2, 3, 7)
INTS = int32s(-50, 50, 4, 6)
DIVISORS = exactly([-7, -2, -1, 1, 3, 8], torch.int32)
INT8S = integers(-128, 128, 30, dtype=torch.int8)
UINT8S = integers(0, 256, 30, dtype=torch.uint8)
WHOLE = [float(n) for n in range(400)]

CASES = {
    "add": Case(torch.add, X, WIDE, also=BOTH_WIDTHS),
    "add_alpha": Case(lambda x, y: torch.add(x, y, alpha=-2.5), X, X, also=INT8),
    "add_scalar": Case(lambda x: x + 3, X, also=INT8),
    "add_to_itself": Case(lambda x: x + x, X, also=INT8),
    "add_broadcast_both": Case(torch.add, normal(3, 1, 5), normal(4, 1), also=INT8),
    "add_rank_0": Case(torch.add, normal(), X, also=INT8),
    "add_both_rank_0": Case(torch.add, normal(), normal()),
    "add_constant": Case(Net(lambda m, x: m.bias + x, bias=normal(3, 1)), X, also=BOTH_WIDTHS),
    "add_unlike_scales": Case(torch.add, normal(40, scale=100), normal(40, scale=0.05), also=INT8),
    "add_int64": Case(torch.add, integers(-(10**9), 10**9, 9), integers(-(10**9), 10**9, 9)),
    "add_int8_wraps": Case(torch.add, INT8S, INT8S),
    "add_uint8_wraps": Case(torch.add, UINT8S, UINT8S),
    "add_bool": Case(torch.add, bools(12), bools(12)),
    "sub": Case(torch.sub, WIDE, X, also=BOTH_WIDTHS),
    "sub_alpha": Case(lambda x, y: torch.sub(x, y, alpha=3), X, normal(7), also=INT8),
    "sub_int32_alpha": Case(lambda x, y: torch.sub(x, y, alpha=3), INTS, INTS),
    "rsub_scalar": Case(lambda x: 1 - x, X, also=INT8),
    "rsub_tensor_alpha": Case(lambda x, y: torch.rsub(x, y, alpha=2), X, X),
    "mul": Case(torch.mul, X, WIDE, also=BOTH_WIDTHS),
    "mul_scalar": Case(lambda x: -0.37 * x, X, also=INT8),
    "mul_broadcast": Case(torch.mul, normal(1, 4, 5, 5), normal(1, 4, 1, 1), also=BOTH_WIDTHS),
    "mul_by_zero_and_one": Case(lambda x: (x * 0, x * 1, x + 0), X),
    "mul_int32": Case(lambda x, y: x * y * 3, INTS, INTS),
    "mul_by_mask": Case(torch.mul, X, bools(3, 7)),
    "mul_bool": Case(torch.mul, bools(12), bools(12)),
    "scalar_overloads": Case(
        lambda x: aten.div.Scalar(
            aten.mul.Scalar(aten.sub.Scalar(aten.add.Scalar(x, 2, 3), 1), 5), 3
        ),
        X,
    ),
    "div": Case(torch.div, X, POSITIVE, also=INT8),
    "div_scalar": Case(lambda x: x / 3, X, also=INT8),
    "div_scalar_by_tensor": Case(lambda x: 2 / x, POSITIVE, also=INT8),
    "div_by_zero": Case(torch.div, exactly([1.0, -1.0, 0.0, 2.0]), exactly([0.0, 0.0, 0.0, 4.0])),
    "div_integers_to_float": Case(torch.div, INTS, DIVISORS),
    "div_floor": Case(lambda x, y: x.div(y, rounding_mode="floor"), WIDE, POSITIVE, also=INT8),
    "div_trunc": Case(lambda x, y: x.div(y, rounding_mode="trunc"), WIDE, POSITIVE),
    "div_floor_int32": Case(lambda x, y: x.div(y, rounding_mode="floor"), INTS, DIVISORS),
    "div_trunc_int32": Case(lambda x, y: x.div(y, rounding_mode="trunc"), INTS, DIVISORS),
    "floor_divide": Case(torch.floor_divide, WIDE, uniform(-3, -0.5, 7)),
    "floor_divide_multiples": Case(lambda x: x // 41, exactly([41.0 * n for n in range(-9, 9)])),
    "floor_divide_infinities": Case(
        torch.floor_divide, exactly([torch.inf, -torch.inf, torch.inf]), exactly([2.0, 2.0, 0.0])
    ),
    "floor_divide_int64": Case(lambda x: x // 4, integers(-50, 50, 20)),
    "remainder": Case(torch.remainder, WIDE, POSITIVE, also=INT8),
    "remainder_scalar": Case(lambda x: x % -1.5, WIDE, also=INT8),
    "remainder_multiples": Case(
        lambda x: x % 41, exactly([41.0 * n + n % 2 for n in range(-9, 9)])
    ),
    "remainder_int32": Case(torch.remainder, INTS, DIVISORS),
    "remainder_int64_scalar": Case(lambda x: x % 7, integers(-50, 50, 20)),
    "fmod": Case(lambda x, y: (x.fmod(y), x.fmod(1.5)), WIDE, POSITIVE),
    "fmod_int32": Case(torch.fmod, INTS, DIVISORS),
    "pow_square_and_cube": Case(lambda x: (x**2, x**3), X, also=INT8),
    "pow_fraction": Case(lambda x: x**0.7, POSITIVE, also=INT8),
    "pow_negative_exponent": Case(lambda x: (x**-1, x**-2, x**-3.0), uniform(-3, -0.5, 9)),
    "pow_zero_and_one": Case(lambda x: (x**0, x**1), exactly([-2.0, 0.0, 3.0])),
    "pow_root_of_zero": Case(lambda x: (x**0.5, x**1.5), exactly([0.0, 2.0, 9.0])),
    "pow_tensor": Case(torch.pow, POSITIVE, X),
    "pow_constant_tensor": Case(Net(lambda m, x: x**m.p, p=exactly([1.5])), POSITIVE, also=INT8),
    "pow_negative_base": Case(torch.pow, exactly([-2.0, -2.0, 0.0]), exactly([2.0, 3.0, 0.0])),
    "pow_scalar_base": Case(lambda x: 2.5**x, X),
    "pow_int32": Case(lambda x: x**3, INTS),
    "maximum": Case(torch.maximum, X, WIDE, also=BOTH_WIDTHS),
    "minimum_broadcast": Case(torch.minimum, X, normal(3, 1), also=BOTH_WIDTHS),
    "max_min_of_two": Case(lambda x, y: torch.max(x, y) - torch.min(x, y), INTS, INTS),
    "maximum_uint8": Case(torch.maximum, UINT8S, UINT8S),
    "clamp": Case(lambda x: x.clamp(-0.5, 1), X, also=BOTH_WIDTHS),
    "clamp_one_side": Case(lambda x: (x.clamp(min=0.2), x.clamp(max=-0.2)), X, also=INT8),
    "clamp_min_max_clip": Case(lambda x: x.clamp_min(-1).clamp_max(1.5).clip(-0.8, 1), X),
    "clamp_crossed_bounds": Case(lambda x: x.clamp(1, -1), X),
    "clamp_tensor": Case(torch.clamp, WIDE, X, POSITIVE, also=INT8),
    "clamp_tensor_max_only": Case(lambda x, y: x.clamp(max=y), X, normal(7)),
    "clamp_int32": Case(lambda x: x.clamp(-10, 20), INTS),
    "clamp_int32_by_floats": Case(lambda x: x.clamp(-10.5, 20.5), INTS),
    "lerp": Case(lambda x, y, w: (x.lerp(y, w), x.lerp(y, 0.3)), X, WIDE, uniform(0, 1, 7)),
    "addcmul_addcdiv": Case(lambda x, y: x.addcmul(x, y, value=2).addcdiv(x, y), X, POSITIVE),
    "atan2": Case(torch.atan2, X, WIDE),
    "in_place": Case(
        lambda x, y: (x * 1.5).add_(y).mul_(y).sub_(2).div_(y).clamp_(-2, 2), X, POSITIVE
    ),
    "promote_int32_with_float": Case(torch.add, INTS, normal(6)),
    "promote_int32_with_float_scalar": Case(lambda x: x * 0.5, INTS),
    "promote_uint8_with_int8": Case(torch.add, UINT8S, INT8S),
    "promote_bool_with_int_scalar": Case(lambda x: x + 2, bools(9)),
    "promote_rank_0_int64_loses": Case(torch.add, INTS, integers(0, 9)),
    "promote_rank_0_double_loses": Case(lambda x: x * torch.tensor(0.3, dtype=torch.float64), X),
    "promote_uint8_image": Case(lambda x: (x / 255 - 0.5) / 0.25, UINT8S, target=MIXED),
    "quotient_to_integer": Case(lambda i: ((i / 41).long(), (i / 7).ceil()), exactly(WHOLE)),
    "constant_quotient_as_index": Case(lambda x: x[(torch.arange(164) / 41).long()], normal(4)),
    "square_root_to_integer": Case(lambda i: (i * i).sqrt().long(), exactly(WHOLE)),
    "log2_rounded_down": Case(lambda x: x.log2().floor(), exactly([2.0**n for n in range(20)])),
    "remainder_of_huge_numbers": Case(lambda x: x % 6.25, exactly([1e5, 3e7, 1e9, -1e9])),
}
