"""Branches and loops. Each row makes several calls, so that both sides of a branch run."""

from functools import partial

import torch
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import scan

from table.case import Case, Dynamic, Net, integers, normal, uniform

Calls = partial(Case, calls=6)
X = normal(3, 4)
LONG = 70  # More steps than Cortex-M unrolls.


def by_sign(x, if_positive, otherwise, *operands):
    return torch.cond(x.sum() > 0, if_positive, otherwise, operands)


def nested_branches(m, x):
    def inner(y):
        return by_sign(y[0], lambda z: (m.a(z), z.argmax(1)), lambda z: (-z, z.argmin(1)), y)

    first, where = by_sign(x, inner, lambda y: (y * m.gain, y.argmax(1) + 1), x)
    return by_sign(first, torch.sin, m.a, first) + first, where


def looks_up_if_valid(m, index):
    """The index may be beyond the table, but not where the table is read."""
    return torch.cond(index.sum() < 3, m.table, lambda _: torch.zeros(1, 4), (index,))


def skips_an_endless_loop(x):
    """The inner loop is the same in each iteration, and would not end where there is none."""

    def step(i, y):
        return i + 1, y + torch.while_loop(lambda z: z.sum() < 9, lambda z: (z * 2,), (x * 3,))[0]

    return torch.while_loop(lambda i, _: i < 2 * (x.sum() > 0), step, (torch.tensor(0), -x))[1]


def shares_a_lookup(m, index):
    again = torch.cond(index.sum() < 2, m.table, lambda _: torch.ones(1, 4), (index,))
    return looks_up_if_valid(m, index) + again


def doubles_until_large(x):
    return torch.while_loop(
        lambda _, y: y.sum() < 12, lambda i, y: (i + 1, y * 2), (torch.tensor(0), x)
    )


def fills_rows(m, x):
    def step(i, h, rows):
        t = i.item()
        torch._check(t >= 0)
        torch._check(t < x.shape[0])
        h = torch.tanh(m.a(h) + x[t])
        rows = rows.clone()
        rows[t] = h
        return i + 1, h, rows

    start = torch.tensor(0), torch.zeros(4), torch.zeros_like(x)
    return torch.while_loop(lambda i, *_: i < x.shape[0], step, start)


def recurrence(m, x, **options):
    def step(h, row):
        h = torch.tanh(m.a(h) + row)
        return h, (h * m.gain).sum(0)

    return scan(step, torch.zeros(4), x, **options)


def branches_in_loops(x):
    def halve_until_small(row):
        return torch.while_loop(lambda y: y.abs().amax() > 0.5, lambda y: (y / 2,), (row,))[0]

    return map_rows(lambda row: by_sign(row, halve_until_small, torch.cos, row), x)


def with_layers(body):
    return Net(body, a=nn.Linear(4, 4), gain=normal(4))


CASES = {
    "cond_nested": Calls(with_layers(nested_branches), X),
    "cond_of_a_number": Calls(
        lambda x: x * by_sign(x, lambda y: (y + 1, 3), lambda y: (y - 1, 4), x)[1], X
    ),
    "cond_on_a_size": Case(
        lambda x: torch.cond(x.shape[0] > 4, torch.linalg.vector_norm, torch.sum, (x,)),
        normal(Dynamic(3), 4),
    ),
    "cond_guards_an_index": Calls(
        Net(looks_up_if_valid, table=nn.Embedding(3, 4)), integers(0, 6, 1)
    ),
    "conds_share_a_lookup": Calls(
        Net(shares_a_lookup, table=nn.Embedding(3, 4)), integers(0, 6, 1)
    ),
    "while_guards_a_loop": Calls(skips_an_endless_loop, integers(0, 2, 1).then(torch.Tensor.float)),
    "while_on_the_data": Calls(
        doubles_until_large, uniform(0, 1, 3, 4).then(lambda x: x * x[0, 0] * 5)
    ),
    "while_counted_short": Case(with_layers(fills_rows), X),
    "while_counted_long": Case(with_layers(fills_rows), normal(LONG, 4)),
    "scan_short": Case(with_layers(partial(recurrence, reverse=True)), X),
    "scan_long": Case(with_layers(partial(recurrence, dim=1)), normal(4, LONG)),
    "map_of_branches_and_loops": Case(branches_in_loops, normal(LONG, 4)),
    "refuses_sides_of_two_shapes": Case(
        lambda x: by_sign(x, lambda y: y[:2] + 1, lambda y: y + 1, x), X, refused="sides"
    ),
}
