"""TFLite models with IF and WHILE. Each adds to a RandomGraph, and returns its outputs."""

import numpy as np

from tflite_models import RandomGraph


def subgraph(g, operands):
    """One of `g`'s, whose inputs are like the operands, and its index."""
    inner = RandomGraph(g.rng, g.dtype)
    inner.inputs = [inner.like(tensor) for tensor in operands]
    inner.called = g.called
    g.called.append(inner)
    return inner, len(g.called)


def call(g, name, operands, results, *graphs):
    """`graphs` are functions of a subgraph and its inputs, which return its outputs."""
    indices = []
    for build in graphs:
        inner, index = subgraph(g, operands[name == "IF" :])
        inner.outputs = build(inner, *inner.inputs)
        indices.append(index)
    keys = ("then", "else") if name == "IF" else ("cond", "body")
    options = {f"{key}_subgraph_index": index for key, index in zip(keys, indices, strict=True)}
    return g.op(name, operands, [g.like(tensor) for tensor in results], **options)


def branch(g, condition, operands, results, if_true, if_false):
    return call(g, "IF", [condition, *operands], results, if_true, if_false)


def loop(g, operands, condition, body):
    return call(g, "WHILE", operands, operands, condition, body)


def less(g, a, b):
    return g.op("LESS", [a, b], g.tensor(a.shape, "bool"))


def plus(g, x, number):
    return g.op("ADD", [x, g.ints(number)], g.like(x), pot_scale_int16=0)


def mixed(g, a, b):
    """A sum on the scale of `a`."""
    return g.op("ADD", [a, b], g.like(a), pot_scale_int16=0)


def handle(g, name):
    return g.op("VAR_HANDLE", [], g.tensor((), "resource"), container="", shared_name=name)


def count_input(g, most):
    count = g.input((), "int32")
    g.draws[count] = lambda shape: g.rng.permuted(np.resize(np.arange(most + 1), shape))
    return count


def nested_branches(g):
    x, first, second = g.x(2, 8), g.input((1,), "bool"), g.input((1,), "bool")

    def dense(s, x, *_):
        return [s.dense(x, 8)]

    def inner(s, x, go):
        return branch(s, go, [x], [x], dense, lambda t, x: [mixed(t, x, x)])

    (y,) = branch(g, first, [x, second], [x], inner, dense)
    (z,) = branch(g, second, [y], [y], dense, dense)
    return [y, mixed(g, z, y)]


def loop_on_the_data(g):
    """It passes its weights through, as converters do."""
    x, weights = g.x(1, 8), g.weights((8, 8), 8)

    def body(s, left, h, w):
        y = s.op("FULLY_CONNECTED", [h, w, s.bias(h, w, 8)], s.like(h), keep_num_dims=0)
        return [plus(s, left, -1), y, w]

    operands = [count_input(g, 4), x, weights]
    return [loop(g, operands, lambda s, left, *_: [less(s, s.ints(0), left)], body)[1]]


def writes_variables(g):
    """One is written in a branch of a loop before anything has read it."""
    x, count = g.x(1, 4), count_input(g, 4)

    def accumulate(s, x):
        total = handle(s, "total")
        old = s.op("READ_VARIABLE", [total], s.like(x))
        s.op("ASSIGN_VARIABLE", [total, mixed(s, old, x)], [])
        s.op("ASSIGN_VARIABLE", [handle(s, "last"), x], [])
        return [mixed(s, x, old)]

    def body(s, left, x):
        is_early = less(s, s.ints(2), left)
        (y,) = branch(s, is_early, [x], [x], accumulate, lambda t, x: [mixed(t, x, x)])
        return [plus(s, left, -1), y]

    _, y = loop(g, [count, x], lambda s, left, _: [less(s, s.ints(0), left)], body)
    return [y, *(g.op("READ_VARIABLE", [handle(g, n)], g.like(x)) for n in ("total", "last"))]


def row_at(g, x, time):
    begin, end = (
        g.op("PACK", [t], g.tensor((1,), "int32"), values_count=1) for t in (time, plus(g, time, 1))
    )
    operands = [x, begin, end, g.ints([1])]
    return g.op("STRIDED_SLICE", operands, g.like(x, x.shape[1:]), shrink_axis_mask=1)


def with_item(g, items, time, item):
    """As the converter writes to a TensorList."""

    def vector(first, rest):
        head = g.op("RESHAPE", [first, g.ints([1])], g.tensor((1,), "int32"))
        return g.op("CONCATENATION", [head, g.ints([rest] * 2)], g.tensor((3,), "int32"), axis=0)

    def rows(begin, size):
        return g.op("SLICE", [items, begin, size], g.like(items, (1, 1, 1), signature=(-1,) * 3))

    before = rows(g.ints([0] * 3), vector(time, -1))
    after = rows(vector(plus(g, time, 1), 0), g.ints([-1] * 3))
    row = g.op("RESHAPE", [item, g.ints([1, *item.shape])], g.like(item, (1, *item.shape)))
    return g.op("CONCATENATION", [before, row, after], g.like(items), axis=0)


def keras_rnn(g, steps, returns_sequences=False):
    """TensorFlow Lite Micro cannot run it if it returns sequences."""
    x, h = g.x(steps, 1, 8), g.x(1, 8)
    items = g.like(h, (steps, 1, 8), data=np.zeros((steps, 1, 8), g.dtype))

    def condition(s, count, time, *_):
        tests = [less(s, each, s.ints(steps)) for each in (count, time)]
        return [s.op("LOGICAL_AND", tests, s.like(tests[0]))]

    def body(s, count, time, items, h, x):
        row = (
            row_at(s, x, time)
            if returns_sequences
            else s.op("GATHER", [x, time], s.like(x, h.shape), axis=0)
        )
        h = mixed(s, s.op("RELU", [s.dense(h, 8)], s.like(h)), row)
        items = with_item(s, items, time, h) if returns_sequences else items
        return [plus(s, count, 1), plus(s, time, 1), items, h, x]

    results = loop(g, [g.ints(0), g.ints(0), items, h, x], condition, body)
    return results[1 : 4 : 1 if returns_sequences else 2]
