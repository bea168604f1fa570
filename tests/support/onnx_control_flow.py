"""ONNX models with If, Loop and Scan, in the forms that exporters write."""

from __future__ import annotations

import numpy as np
import onnx

from onnx_models import normal, parse

NUMBERS = {"zero": np.int64(0), "one": np.int64(1), "first": np.array([0]), "yes": np.bool_(True)}


def nested_branches() -> onnx.ModelProto:
    """The sides read names from two scopes out, and give tensors of three types."""
    return parse(
        """model (float[2,4] x) => (float[2,4] y, int64[2,1] best, uint8[2,4] codes) {
            total = ReduceSum <keepdims = 0> (x)
            is_positive = Greater (total, none)
            y, best, codes = If (is_positive) <
                then_branch = a () => (float[2,4] p, int64[2,1] q, uint8[2,4] r) {
                    most = ReduceMax <keepdims = 0> (x)
                    is_large = Greater (most, limit)
                    p = If (is_large) <
                        then_branch = b () => (float[2,4] s) { s = MatMul (x, w) },
                        else_branch = c () => (float[2,4] t) { t = Mul (x, total) }>
                    q = ArgMax <axis = 1> (p)
                    r = QuantizeLinear (x, scale, middle)
                },
                else_branch = d () => (float[2,4] u, int64[2,1] v, uint8[2,4] z) {
                    u = Abs (x)
                    v = ArgMin <axis = 1> (x)
                    z = Cast <to = 2> (u)
                }>
        }""",
        none=np.float32(0),
        limit=np.float32(1.5),
        scale=np.float32(0.05),
        middle=np.uint8(100),
        w=normal(4, 4),
    )


def gated() -> onnx.ModelProto:
    """An input chooses between two networks."""
    return parse(
        """model (float[1,8] x, bool go) => (float[1,8] y) {
            [choice] y = If (go) <
                then_branch = a () => (float[1,8] r) {
                    [wide] p = MatMul (x, widen)
                    q = Relu (p)
                    [wide_out] r = MatMul (q, from_wide)
                },
                else_branch = b () => (float[1,8] u) {
                    [narrow] s = MatMul (x, widen_less)
                    [narrow_relu] t = Relu (s)
                    [narrow_out] u = MatMul (t, from_narrow)
                }>
        }""",
        widen=normal(8, 512),
        from_wide=normal(512, 8) / 16,
        widen_less=normal(8, 256),
        from_narrow=normal(256, 8) / 16,
    )


def keras_rnn(steps: int) -> onnx.ModelProto:
    """As tf2onnx writes a layer: it carries a counter and the weights, and tests both counts."""
    return parse(
        f"""model (float[{steps},1,4] x) => (float[1,4] last, float[{steps},1,4] y) {{
            t, last, same, y = Loop (most, yes, start, h0, w) <body = step (
                int64 i, bool go, int32 time, float[1,4] h, float[4,4] weights
            ) => (bool again, int32 later, float[1,4] next, float[4,4] kept, float[1,4] row) {{
                item = Gather (x, time)
                recalled = MatMul (h, weights)
                sum = Add (item, recalled)
                next = Tanh (sum)
                row = Identity (next)
                kept = Identity (weights)
                later = Add (time, tick)
                count = Add (i, one)
                has_time = Less (later, length)
                has_count = Less (count, most)
                again = And (has_time, has_count)
            }}>
        }}""",
        most=np.int64(steps + 5),
        length=np.int32(steps),
        start=np.int32(0),
        tick=np.int32(1),
        h0=normal(1, 4),
        w=normal(4, 4) / 2,
        **NUMBERS,
    )


def doubling(collects: bool = False) -> onnx.ModelProto:
    """The data end the loop, and may keep it from starting."""
    return parse(
        f"""model (float[4] x) => (float[4] y, int64 count{", float[n] totals" * collects}) {{
            before = ReduceL1 <keepdims = 0> (x)
            enter = Less (before, limit)
            [repeat] y, count{", totals" * collects} = Loop (, enter, x, zero) <body = step (
                int64 i, bool go, float[4] v, int64 n
            ) => (bool again, float[4] twice, int64 more{", float total" * collects}) {{
                twice = Add (v, v)
                more = Add (n, one)
                total = ReduceL1 <keepdims = 0> (twice)
                again = Less (total, limit)
            }}>
        }}""",
        limit=np.float32(3.5),
        **NUMBERS,
    )


def moving_windows(steps: int) -> onnx.ModelProto:
    return parse(
        f"""model (float[{steps + 1}] x) => (float[{steps},2] y) {{
            y = Loop (most, yes) <body = step (int64 i, bool go) => (bool again, float[2] pair) {{
                again = Identity (go)
                start = Unsqueeze (i, first)
                beyond = Add (i, two)
                end = Unsqueeze (beyond, first)
                pair = Slice (x, start, end)
            }}>
        }}""",
        most=np.int64(steps),
        two=np.int64(2),
        **NUMBERS,
    )


def growing(count: str = "most") -> onnx.ModelProto:
    """What it carries changes its shape, so it can only be unrolled."""
    return parse(
        f"""model (float[2] x) => (float[n] y) {{
            best = ArgMax <keepdims = 0> (x)
            [repeat] y = Loop ({count}, yes, x) <body = step (int64 i, bool go, float[m] v) => (
                bool again, float[k] longer
            ) {{
                again = Identity (go)
                waves = Sin (v)
                longer = Concat <axis = 0> (waves, x)
            }}>
        }}""",
        most=np.int64(40),
        **NUMBERS,
    )


def scanning(steps: int) -> onnx.ModelProto:
    """With every direction, and along other axes than the first."""
    return parse(
        f"""model (float[3] h0, float[3,{steps}] a, float[{steps},3] b) => (
            float[3] last, float[{steps},3] y, float[3,{steps}] z
        ) {{
            last, y, z = Scan <
                num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [0, 1],
                scan_output_axes = [0, 1], scan_output_directions = [1, 0],
                body = step (float[3] h, float[3] p, float[3] q) => (
                    float[3] next, float[3] r, float[3] s
                ) {{
                    r = Mul (h, p)
                    s = Add (r, q)
                    next = Tanh (s)
                }}> (h0, a, b)
        }}"""
    )


def long_layer(op: str, gates: int) -> onnx.ModelProto:
    """It runs both ways over sequences of different lengths."""
    return parse(
        f"""model (float[50,2,3] x) => (float[50,2,2,4] y, float[2,2,4] h) {{
            y, h = {op} <hidden_size = 4, direction = "bidirectional"> (x, w, r, b, lengths)
        }}""",
        w=normal(2, 4 * gates, 3) / 2,
        r=normal(2, 4 * gates, 4) / 3,
        b=normal(2, 8 * gates) / 4,
        lengths=np.array([50, 37], np.int32),
    )


def branches_within(depth: int) -> onnx.ModelProto:
    graph = "y0 = Neg (x)"
    for level in range(depth):
        graph = f"""y{level + 1} = If (go) <
            then_branch = a{level} () => (float[1] y{level}) {{ {graph} }},
            else_branch = b{level} () => (float[1] z{level}) {{ z{level} = Abs (x) }}>"""
    return parse(f"model (float[1] x, bool go) => (float[1] y{depth}) {{ {graph} }}")
