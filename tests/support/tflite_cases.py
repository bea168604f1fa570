"""A case for each TFLite operator, in the dtypes that TensorFlow Lite Micro has it for.

Each adds its own inputs to a RandomGraph and returns its outputs, so cases can share a file.
"""

import math

import numpy as np
from flatbuffers import flexbuffers

from tflite_models import RELU, SAME, TANH, VALID, Graph

ALL, NO_INT16, INTEGERS, FLOAT = "float32 int8 int16", "float32 int8", "int8 int16", "float32"
CASES = {}


def case(dtypes, *names):
    """With names, the function makes the case of each operator, whose name it is given."""

    def register(function):
        for name in names:
            CASES[name.lower()] = dtypes.split(), lambda g, name=name: function(g, name)
        if not names:
            CASES[function.__name__] = dtypes.split(), function
        return function

    return register


def image(g, channels=None):
    return g.x(g.pick(1, 1, 2), g.between(3, 9), g.between(3, 9), channels or g.pick(1, 3, 8, 20))


def broadcast_pair(g):
    shape = (2, 5, 7, 6)
    other = g.pick(shape, shape, (6,), (2, 1, 1, 6), (5, 7, 1), (1,))
    pair = [g.x(*shape), g.x(*other, spread=g.pick(1, 0.1, 5))]
    return pair[:: g.pick(1, -1)]


def positive(g, x):
    if g.dtype == "float32":
        g.draws[x] = lambda shape: g.rng.uniform(0.1, 9, shape)
    else:
        g.draws[x] = lambda shape: g.rng.integers(x.zero_point + 1, 127, shape, endpoint=True)
    return x


def indices(g, shape, count):
    x = g.input(shape, "int32")
    g.draws[x] = lambda shape: g.rng.integers(0, count, shape)
    return x


def moved(g, name, x, shape, *others, **options):
    return g.op(name, [x, *map(g.ints, others)], g.like(x, shape), **options)


# Layers


@case(ALL + " uint8")
def conv(g):
    return g.conv(image(g))


@case(ALL)
def grouped_conv(g):
    return g.conv(image(g, 6), groups=g.pick(2, 3, 6))


@case("int16")
def int32_bias(g):
    return [g.conv(image(g), bias_dtype="int32"), g.dense(g.x(3, 40), 9, 0, "int32")]


@case("int8")
def int4_weights(g):
    y = g.conv(image(g, 3))
    weights = g.operators[-1][1][1]
    nibbles = np.append(weights.data.ravel() >> 4 & 15, 0).astype(np.uint8)
    weights.data, weights.dtype = nibbles[:-1:2] | nibbles[1::2] << 4, "int4"
    weights.scale = weights.scale * 16
    return y


@case(ALL + " uint8")
def depthwise(g):
    return g.depthwise(image(g))


@case(ALL + " uint8")
def dense(g):
    x = g.x(g.pick(1, 1, 3), g.pick(7, 16, 64, 128, 150))
    return g.dense(x, g.pick(1, 8, 11), g.pick(None, 0))


@case(ALL)
def transpose_conv(g):
    x, padding, channels = image(g), g.pick(SAME, VALID), g.pick(2, 5)
    kernel, strides = [g.between(1, 4) for _ in "hw"], [g.between(1, 3) for _ in "hw"]
    sizes = [
        size * stride + (max(extent - stride, 0) if padding == VALID else -g.between(0, stride - 1))
        for size, extent, stride in zip(x.shape[1:3], kernel, strides, strict=True)
    ]
    w = g.weights((channels, *kernel, x.shape[3]), 2 * x.shape[3], 0)
    y = g.y((x.shape[0], *sizes, channels))
    options = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1]}
    operands = [g.ints(y.shape), w, x, g.bias(x, w, channels)]
    return g.op("TRANSPOSE_CONV", operands, y, **options, **g.activation())


@case(ALL)
def batch_matmul(g):
    left, right = g.pick(0, 1), g.pick(0, 1)
    a = g.x(2, 3, *(5, 18)[:: -1 if left else 1])
    shape = (*g.pick((2, 3), (1, 3), ()), *(18, 6)[:: -1 if right else 1])
    b = g.x(*shape)
    if g.pick(True, False):
        g.inputs.pop().data = g.values(shape, g.dtype)
    return g.op("BATCH_MATMUL", [a, b], g.y((2, 3, 5, 6), 12), adj_x=left, adj_y=right)


# Pools and resizing


@case(ALL + " uint8", "AVERAGE_POOL_2D", "MAX_POOL_2D")
@case(FLOAT, "L2_POOL_2D")
def pool(g, name):
    return g.pool(image(g), name)


@case(NO_INT16, "RESIZE_BILINEAR")
@case(ALL, "RESIZE_NEAREST_NEIGHBOR")
def resize(g, name):
    x = image(g, 3)
    sizes = [g.pick(2 * size, 4 * size, g.between(1, 20)) for size in x.shape[1:3]]
    corners, centers = g.pick((0, 0), (0, 1), (1, 0))
    options = {"align_corners": corners, "half_pixel_centers": centers}
    return moved(g, name, x, (x.shape[0], *sizes, 3), sizes, **options)


# Elementwise operators


@case(ALL + " int32 uint8", "ADD", "SUB", "MUL")
def arithmetic(g, name):
    return g.binary(name, *broadcast_pair(g))


@case(NO_INT16 + " int32")
def div(g):
    a, b = g.x(4, 50), g.x(*g.pick((4, 50), (50,)))
    if g.dtype == "int8":
        # A small dividend makes TensorFlow Lite Micro shift by more than 31 bits.
        a.zero_point = -128
        g.draws[a] = lambda shape: g.rng.integers(-64, 127, shape)
    signs = lambda shape: g.rng.choice([-1, 1], shape)  # noqa: E731
    b.zero_point = 0
    g.draws[b] = lambda shape: g.rng.integers(1, 127, shape) * signs(shape)
    return g.binary("DIV", a, b)


@case(FLOAT, "FLOOR_DIV", "FLOOR_MOD")
@case(ALL + " int32", "SQUARED_DIFFERENCE")
def plain_binary(g, name):
    a, b = broadcast_pair(g)
    return g.op(name, [a, b], g.y(np.broadcast_shapes(a.shape, b.shape), 10))


@case(ALL + " int32", "MAXIMUM", "MINIMUM")
def extreme(g, name):
    a, b = broadcast_pair(g)
    return g.op(name, [a, b], g.like(a, np.broadcast_shapes(a.shape, b.shape)))


@case(NO_INT16 + " int32", "EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")
@case("bool", "LOGICAL_AND", "LOGICAL_OR")
def comparison(g, name):
    a, b = broadcast_pair(g)
    return g.op(name, [a, b], g.tensor(np.broadcast_shapes(a.shape, b.shape), "bool"))


@case(NO_INT16)
def add_n(g):
    first = g.x(3, 40)
    others = [g.input(first.shape, g.dtype, first.scale, first.zero_point) for _ in range(2)]
    return g.op("ADD_N", [first, *others], g.y(first.shape, 6))


@case(ALL)
def select_v2(g):
    a, b = broadcast_pair(g)
    return g.op("SELECT_V2", [g.input((7, 1), "bool"), a, b], g.like(a, (2, 5, 7, 6)))


@case(ALL, "RELU", "RELU6", "ABS")
@case(NO_INT16, "HARD_SWISH", "ELU")
@case(FLOAT, "CEIL", "COS", "EXP", "FLOOR", "NEG", "ROUND", "SIN", "SQUARE")
@case("bool", "LOGICAL_NOT")
def unary(g, name):
    spread = g.pick(0.3, 1, 4)
    return g.op(name, [g.x(4, 200, spread=spread)], g.y((4, 200), spread))


@case(ALL, "RSQRT")
@case(FLOAT, "LOG", "SQRT")
def of_positive(g, name):
    return g.op(name, [positive(g, g.x(400))], g.y((400,)))


@case(ALL)
def leaky_relu(g):
    return g.op("LEAKY_RELU", [g.x(500)], g.y((500,)), alpha=g.pick(0.01, 0.2, 1.5, -0.3))


@case(ALL)
def prelu(g):
    return g.op("PRELU", [g.x(1, 4, 9, 8), g.weights((1, 1, 8), 1)], g.y((1, 4, 9, 8)))


@case(ALL, "LOGISTIC", "TANH")
def squash(g, name):
    x = g.x(1000, spread=g.pick(0.5, 2, 8))
    if g.dtype == "int16":
        x.scale = g.pick(x.scale, x.scale, 2**-12, 2**-11)
    y = g.probabilities(x.shape)
    if (name, g.dtype) == ("TANH", "int8"):
        y.scale, y.zero_point = 1 / 128, 0
    return g.op(name, [x], y)


# Conversions


@case(INTEGERS)
def quantize_floats(g):
    x, y = g.input((600,), "float32"), g.y((600,))
    # Halves, and the floats on either side of them.
    halves = (np.arange(-100, 100, dtype=np.float32) + 0.5) * np.float32(y.scale)
    near = np.concatenate([np.nextafter(halves, -np.inf), halves, np.nextafter(halves, np.inf)])
    g.draws[x] = lambda shape: np.resize(np.append(near, [0, 1e3, -1e3]), shape)
    return g.op("QUANTIZE", [x], y)


@case(INTEGERS)
def requantize(g):
    x = g.x(500)
    forms = [("int8", 0.03, 5), ("int16", 1e-4, 0), ("int16", 2e-4, -700), ("int32", 1e-5, 3)]
    if g.dtype == "int8":
        forms += [("uint8", x.scale, x.zero_point + 128), ("uint8", 0.02, 100)]
    return [g.op("QUANTIZE", [x], g.tensor(x.shape, *form)) for form in forms]


@case("int8")
def quantize_uint8(g):
    return g.op("QUANTIZE", [g.input((500,), "uint8", 1 / 255, 3)], g.y((500,), 0.5))


@case(INTEGERS + " uint8")
def dequantize(g):
    return g.op("DEQUANTIZE", [g.x(300)], g.tensor((300,), "float32"))


@case(ALL + " int32 bool")
def cast(g):
    x = g.x(60)
    return [g.op("CAST", [x], g.tensor(x.shape, to)) for to in (*ALL.split(), "int32")]


# Reductions and norms


@case(ALL + " uint8")
def softmax(g):
    return g.softmax(g.x(g.pick(1, 9), g.pick(2, 10, 300), spread=g.pick(0.3, 3, 20)))


@case("int8")
def softmax_to_int16(g):
    y = g.tensor((9, 12), "int16", 2**-16, -32768)
    return g.op("SOFTMAX", [g.x(9, 12, spread=3)], y, beta=1.0)


@case("int8")
def long_softmax(g):
    return g.softmax(g.x(1, g.pick(700, 5000), spread=40))


@case(NO_INT16, "LOG_SOFTMAX", "L2_NORMALIZATION")
def norm(g, name):
    x = g.x(20, g.pick(2, 10, 100), spread=g.pick(0.3, 3, 20))
    fixed = {"LOG_SOFTMAX": (1 / 16, 127), "L2_NORMALIZATION": (1 / 128, 0)}[name]
    y = g.tensor(x.shape, g.dtype, *(fixed if x.scale else ()))
    return g.op(name, [x], y, **({} if fixed[1] else {"fused_activation_function": 0}))


@case(ALL, "MEAN", "SUM")
@case(NO_INT16, "REDUCE_MAX", "REDUCE_MIN")
@case("bool", "REDUCE_ALL")
def reduction(g, name):
    x, axes, keeps = image(g), g.pick([1, 2], [-1], [2], [0, 3], [1, 1]), g.pick(0, 1)
    shape = np.zeros(x.shape).sum(tuple(set(axes)), keepdims=bool(keeps)).shape
    spread = {"MEAN": g.pick(0.5, 3), "SUM": 20}.get(name)
    y = g.y(shape, spread) if spread else g.like(x, shape)
    return g.op(name, [x, g.ints(axes)], y, keep_dims=keeps)


@case(NO_INT16, "ARG_MAX", "ARG_MIN")
def position(g, name):
    axis = g.pick(0, 1, -1)
    y = g.tensor((30 if axis else 40,), "int32")
    return g.op(name, [g.x(30, 40), g.ints(axis)], y, output_type=2)


@case(NO_INT16)
def cumsum(g):
    options = {"exclusive": g.pick(0, 1), "reverse": g.pick(0, 1)}
    return g.op("CUMSUM", [g.x(3, 7, 5), g.ints(g.pick(0, 1, -1))], g.y((3, 7, 5), 9), **options)


# Moving data


@case(ALL)
def reshapes(g):
    x = g.x(2, 1, 6, 5)
    return [
        moved(g, "RESHAPE", x, (4, 15), [4, -1]),
        moved(g, "SQUEEZE", x, (2, 6, 5), squeeze_dims=(1,)),
        moved(g, "EXPAND_DIMS", x, (2, 1, 6, 5, 1), -1),
        moved(g, "TRANSPOSE", x, (5, 2, 6, 1), [3, 0, 2, 1]),
        moved(g, "BROADCAST_TO", x, (2, 3, 6, 5), [2, 3, 6, 5]),
        moved(g, "REVERSE_V2", x, x.shape, [2]),
    ]


@case(ALL)
def joins_and_splits(g):
    x = g.x(2, 6, 3)
    halves = g.op("SPLIT", [g.ints(1), x], [g.like(x, (2, 3, 3)) for _ in "ab"], num_splits=2)
    parts = [g.like(x, (2, size, 3)) for size in (1, 3, 2)]
    g.op("SPLIT_V", [x, g.ints([1, -1, 2]), g.ints(-2)], parts, num_splits=3)
    planes = g.op("UNPACK", [x], [g.like(x, (2, 6)) for _ in "abc"], num=3, axis=-1)
    return [
        g.op("CONCATENATION", [parts[2], halves[1], parts[0]], g.like(x), axis=-2),
        g.op("PACK", planes[::-1], g.like(x, (2, 3, 6)), values_count=3, axis=1),
    ]


@case(ALL)
def pads(g):
    x, amounts, shape = g.x(1, 4, 5, 3), [[0, 0], [1, 2], [3, 0], [0, 1]], (1, 7, 8, 4)
    fill = g.input((1,), g.dtype, x.scale, x.zero_point)
    known = g.like(fill, data=g.values(1, g.dtype))
    padded = [g.op("PADV2", [x, g.ints(amounts), v], g.like(x, shape)) for v in (fill, known)]
    return [moved(g, "PAD", x, shape, amounts), *padded]


@case(NO_INT16)
def mirror_pad(g):
    return moved(g, "MIRROR_PAD", g.x(4, 5), (7, 8), [[1, 2], [3, 0]], mode=g.pick(0, 1))


@case(NO_INT16)
def blocks(g):
    x, line = g.x(2, 4, 6, 8), g.x(2, 7, 3)
    padded = g.dtype != "int8"  # TensorFlow Lite Micro pads int8 with what its arena held.
    rows, columns, steps = (3, 3, 4) if padded else (2, 2, 3)
    line = line if padded else g.x(2, 6, 3)
    paddings = [[[padded, padded], [2 * padded, padded]], [[padded, 0]]]
    wide = moved(g, "SPACE_TO_BATCH_ND", x, (12, rows, columns, 8), [2, 3], paddings[0])
    short = moved(g, "SPACE_TO_BATCH_ND", line, (4, steps, 3), [2], paddings[1])
    uncropped = (2, 2 * rows - 1, 3 * columns - 2, 8)
    return [
        moved(g, "SPACE_TO_DEPTH", x, (2, 2, 3, 32), block_size=2),
        moved(g, "DEPTH_TO_SPACE", x, (2, 8, 12, 2), block_size=2),
        wide,
        moved(g, "BATCH_TO_SPACE_ND", wide, uncropped, [2, 3], [[1, 0], [0, 2]]),
        short,
        moved(g, "BATCH_TO_SPACE_ND", short, (2, 2 * steps - 2, 3), [2], [[0, 2]]),
    ]


@case(ALL)
def strided_slice(g):
    x = g.x(5, 8, 7)
    steps = [g.pick(1, 2, -1, -3) for _ in x.shape]
    bounds = [(g.pick(0, 1, -4), g.pick(-1, 99)) if s > 0 else (-2, g.pick(0, -99)) for s in steps]
    begin_mask, end_mask, shrinks = g.between(0, 3), g.between(0, 3), g.pick(0, 4)
    steps[2] = 1 if shrinks else steps[2]
    slices = [
        slice(None if begin_mask >> i & 1 else begin, None if end_mask >> i & 1 else end, steps[i])
        for i, (begin, end) in enumerate(bounds)
    ]
    shape = np.zeros(x.shape)[(*slices[:2], bounds[2][0] if shrinks else slices[2])].shape
    masks = {"begin_mask": begin_mask, "end_mask": end_mask, "shrink_axis_mask": shrinks}
    return moved(g, "STRIDED_SLICE", x, shape, *zip(*bounds, strict=True), steps, **masks)


@case(ALL)
def slices(g):
    x = g.x(5, 8, 7)
    update = g.input((2, 8, 3), g.dtype, x.scale, x.zero_point)
    return [
        moved(g, "SLICE", x, (2, 5, 7), [1, 3, 0], [2, -1, 7]),
        g.op("SLICE", [x, indices(g, (3,), 3), g.ints([2, 4, 3])], g.like(x, (2, 4, 3))),
        g.op("DYNAMIC_UPDATE_SLICE", [x, update, indices(g, (3,), 9)], g.like(x)),
    ]


@case(NO_INT16)
def gathers(g):
    x = g.x(2, 5, 6)
    return [
        g.op("GATHER", [x, indices(g, (3, 2), 5)], g.like(x, (2, 3, 2, 6)), axis=1),
        g.op("GATHER", [x, indices(g, (2, 4), 6)], g.like(x, (2, 5, 4)), axis=-1, batch_dims=1),
        moved(g, "GATHER", x, (2, 5, 3), [5, 0, 2], axis=2),
        g.op("GATHER_ND", [x, indices(g, (7, 2), 2)], g.like(x, (7, 6))),
    ]


@case(NO_INT16)
def embedding_lookup(g):
    table = g.weights((9, 4), 1)
    outputs = [g.like(table, (5, 4)), g.tensor((5, 4), "float32")]
    return [g.op("EMBEDDING_LOOKUP", [indices(g, (5,), 9), table], y) for y in outputs]


@case(NO_INT16 + " int32")
def shapes_and_fills(g):
    x = g.x(3, 1)
    shape = g.op("SHAPE", [x], g.tensor((2,), "int32"), out_type=2)
    return [
        g.op("BROADCAST_ARGS", [shape, g.ints([2, 1, 4])], g.tensor((3,), "int32")),
        g.op("FILL", [g.ints([2, 3]), g.x()], g.like(x, (2, 3))),
        g.op("ZEROS_LIKE", [x], g.like(x)),
    ]


# State


@case(ALL)
def lstm(g, steps=3):
    batch, features, units, time_major = g.pick(1, 2), 7, g.pick(5, 16), g.pick(0, 1)
    axes = (steps, batch) if time_major else (batch, steps)
    x, y = g.x(*axes, features), g.y((*axes, units), 0.3)
    from_input = [g.weights((units, features), features / 4) for _ in range(4)]
    from_hidden = [g.weights((units, units), units / 4) for _ in range(4)]
    cell = ("int16", g.pick(2**-11, 2**-12, 2**-14, 2**-9)) if x.scale else ("float32",)
    state = [g.like(y, (batch, units)), g.tensor((batch, units), *cell)]
    for tensor in state:
        tensor.is_variable = True
    biases = [g.bias(x, w, units) for w in from_input]
    operands = [x, *from_input, *from_hidden, *[None] * 3, *biases, None, None, *state, *[None] * 4]
    options = {"cell_clip": g.pick(0.0, 10.0, 0.7), "time_major": time_major}
    return g.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", operands, y, fused_activation_function=TANH, **options
    )


@case(NO_INT16)
def svdf(g):
    batch, features, units, rank, memory = g.pick(1, 2), 9, 6, g.pick(1, 2), g.pick(1, 4)
    x, shape = g.x(batch, features), (units * rank, memory)
    forms = [("int8", 0.04, g.pick(0, 9)), ("int16", 2e-4)] if x.scale else [("float32",)]
    state = g.tensor((batch, math.prod(shape)), *g.pick(*forms), is_variable=True)
    time = g.weights(shape, memory)
    if state.dtype == "int16":
        time.data, time.dtype, time.scale = (
            time.data.astype(np.int16) * 30,
            "int16",
            time.scale / 30,
        )
    operands = [
        x,
        g.weights((shape[0], features), features),
        time,
        g.bias(state, time, units),
        state,
    ]
    return g.op("SVDF", operands, g.y((batch, units)), rank=rank, fused_activation_function=RELU)


@case(ALL)
def ring_buffer(g):
    """As a streaming wake-word model keeps its last frames. One variable has no initializer."""

    def handle(graph, name):
        return graph.op(
            "VAR_HANDLE", [], graph.tensor((), "resource"), container="", shared_name=name
        )

    x, first = g.x(1, 1, 4), Graph()
    start = first.like(x, (1, 3, 4), data=g.values((1, 3, 4), g.dtype))
    first.op("ASSIGN_VARIABLE", [handle(first, "set"), start], [])
    g.called.append(first)
    g.op("CALL_ONCE", [], [], init_subgraph_index=len(g.called))
    outputs = []
    for name in ("set", "blank"):
        variable = handle(g, name)
        past = g.op("READ_VARIABLE", [variable], g.like(x, (1, 3, 4)))
        outputs.append(g.op("CONCATENATION", [past, x], g.like(x, (1, 4, 4)), axis=1))
        kept = moved(g, "SLICE", outputs[-1], past.shape, [0, 1, 0], past.shape)
        g.op("ASSIGN_VARIABLE", [variable, kept], [])
    return outputs


@case(FLOAT)
def detection_postprocess(g):
    """TensorFlow Lite Micro leaves unused places as they were, unless it suppresses by class."""
    boxes, classes, most, by_class = 40, 3, 6, g.pick(False, True)
    anchors = np.hstack([g.rng.uniform(0, 1, (boxes, 2)), g.rng.uniform(0.2, 0.6, (boxes, 2))])
    scores = g.x(1, boxes, classes + g.pick(0, 1))
    g.draws[scores] = lambda shape: g.rng.integers(0, 32, shape) / 32  # With many ties.
    options = {
        "max_detections": most,
        "max_classes_per_detection": 1,
        "detections_per_class": g.pick(1, 3, 100),
        "use_regular_nms": by_class,
        "nms_score_threshold": g.pick(0.5, 0.96) if by_class else 0.3,
        "nms_iou_threshold": 0.3,
        "num_classes": classes,
        **{"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    return g.op(
        "TFLite_Detection_PostProcess",
        [g.x(1, boxes, 4), scores, g.constant(anchors.astype(np.float32))],
        [g.y(shape) for shape in [(1, most, 4), (1, most), (1, most), (1,)]],
        custom=bytes(flexbuffers.Dumps(options)),
    )


def random_network(g):
    """Image layers in any order, with branches that join again, and a classifier."""

    def shortcut(x):
        others = [y for y in seen if y.shape == x.shape]
        return g.binary(g.pick("ADD", "ADD", "SUB", "MUL"), x, g.pick(*others))

    layers = [g.conv, g.conv, g.depthwise, shortcut, shortcut]
    layers.append(lambda x: g.pool(x, g.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")))
    layers.append(
        lambda x: g.op("CONCATENATION", [x, x], g.like(x, (*x.shape[:3], 2 * x.shape[3])), axis=3)
    )
    layers.append(lambda x: moved(g, "TRANSPOSE", x, np.take(x.shape, [0, 2, 1, 3]), [0, 2, 1, 3]))
    amounts = [[0, 0], [0, 1], [2, 1], [0, 0]]
    layers.append(lambda x: moved(g, "PAD", x, np.add(x.shape, [0, 1, 3, 0]), amounts))
    seen = [g.x(1, 17, 20, g.pick(1, 3, 16))]
    for _ in range(g.between(3, 9)):
        seen.append(g.pick(*layers)(seen[-1]))
    return [seen[-1], seen[len(seen) // 2], g.softmax(g.dense(seen[-1], 10))]
