"""Reading and writing at indices, and tensors made from nothing."""

import torch
import torch.nn.functional as F
from torch import nn

from table.case import INT8, Case, Net, bools, exactly, int32s, integers, normal

X = normal(5, 4, 3)
MATRIX = normal(5, 6)
DISTINCT = exactly([3, 0, 4])

CASES = {
    "embedding": Case(nn.Embedding(11, 6), integers(0, 11, 2, 5), also=INT8),
    "embedding_int32": Case(nn.Embedding(11, 6, padding_idx=0), int32s(0, 11, 7), also=INT8),
    "embedding_rank_0": Case(nn.Embedding(11, 6), integers(0, 11)),
    "embedding_of_an_input": Case(F.embedding, integers(0, 5, 2, 2, 3), MATRIX),
    "embedding_with_positions": Case(
        Net(
            lambda m, x: m.words(x) + m.places(torch.arange(x.shape[1])),
            words=nn.Embedding(20, 4),
            places=nn.Embedding(8, 4),
        ),
        integers(0, 20, 2, 6),
        also=INT8,
    ),
    "index_select": Case(lambda x, i: x.index_select(1, i), X, integers(0, 4, 6), also=INT8),
    "index_select_last_axis": Case(lambda x, i: x.index_select(-1, i), X, int32s(0, 3, 2)),
    "index_select_constant": Case(
        Net(lambda m, x: x.index_select(0, m.i), i=DISTINCT), X, also=INT8
    ),
    "gather": Case(lambda x, i: x.gather(1, i), MATRIX, integers(0, 6, 5, 3), also=INT8),
    "gather_first_axis": Case(lambda x, i: x.gather(0, i), X, integers(0, 5, 7, 4, 3), also=INT8),
    "gather_smaller_index": Case(lambda x, i: x.gather(-2, i), X, integers(0, 4, 2, 5, 2)),
    "gather_int64": Case(lambda x, i: x.gather(0, i), integers(-99, 99, 9), integers(0, 9, 4)),
    "gather_bool": Case(lambda x, i: x.gather(0, i), bools(9), integers(0, 9, 14)),
    "gather_at_argmax": Case(lambda x: x.gather(1, x.argmax(1, keepdim=True)), MATRIX),
    "take_along_dim": Case(lambda x, i: x.take_along_dim(i, 1), MATRIX, integers(0, 6, 5, 2)),
    "index": Case(lambda x, i: x[i], X, integers(0, 5, 2, 3), also=INT8),
    "index_negative": Case(lambda x, i: x[i], X, integers(-5, 5, 12)),
    "index_middle_axis": Case(lambda x, i: x[:, i], X, integers(0, 4, 2, 2), also=INT8),
    "index_two_axes": Case(
        lambda x, i, j: x[i, j], X, integers(0, 5, 3, 1), integers(0, 4, 2), also=INT8
    ),
    "index_last_two_axes": Case(
        lambda x, i, j: x[:, i, j], X, integers(0, 4, 6), integers(0, 3, 6)
    ),
    "index_axes_apart": Case(lambda x, i, j: x[i, :, j], X, integers(0, 5, 6), integers(-3, 3, 6)),
    "index_by_list": Case(lambda x: x[:, [2, -1, 0]], X),
    "index_last_valid_step": Case(lambda x, n: x[torch.arange(5), n - 1], X, integers(1, 5, 5)),
    "index_put": Case(
        lambda x, i, y: x.index_put((i,), y), MATRIX, DISTINCT, normal(3, 6), also=INT8
    ),
    "index_put_broadcast": Case(lambda x, i, y: x.index_put((i,), y), X, DISTINCT, normal(3)),
    "index_put_two_axes": Case(
        lambda x, i, j, y: x.index_put((i, j), y), MATRIX, DISTINCT, integers(-6, 6, 3), normal(3)
    ),
    "index_put_repeated_index": Case(
        lambda x, i: x.index_put((i,), torch.tensor(7.0)), MATRIX, exactly([1, 3, 1])
    ),
    "index_put_accumulates": Case(
        lambda x, i, y: x.index_put((i,), y, accumulate=True),
        MATRIX,
        exactly([1, 3, 1]),
        normal(3, 6),
    ),
    "index_put_by_mask_between_whole_axes": Case(
        lambda x: torch.ops.aten.index_put(x, [None, x[0, :, 0] > 0, None], torch.tensor(0.5)),
        normal(2, 6, 3),
    ),
    "index_put_by_mask": Case(lambda x: x.index_put((x > 0.5,), torch.tensor(0.5)), MATRIX),
    "index_copy": Case(lambda x, i, y: x.index_copy(1, i, y), MATRIX, DISTINCT, normal(5, 3)),
    "scatter": Case(lambda x, i, y: x.scatter(1, i, y), MATRIX, integers(0, 6, 5, 1), normal(5, 1)),
    "scatter_value": Case(lambda x, i: x.scatter(0, i, 2.0), MATRIX, integers(0, 5, 1, 6)),
    "slice_scatter": Case(
        lambda x, y: x.slice_scatter(y, 1, 2, 4), MATRIX, normal(5, 2), also=INT8
    ),
    "slice_scatter_step": Case(lambda x, y: x.slice_scatter(y, 0, step=2), MATRIX, normal(3, 6)),
    "select_scatter": Case(lambda x, y: x.select_scatter(y, 1, -1), MATRIX, normal(5), also=INT8),
    "copy": Case(torch.ops.aten.copy.default, MATRIX, normal(6), also=INT8),
    "one_hot": Case(lambda i: F.one_hot(i, 5), integers(0, 5, 2, 3)),
    "arange": Case(lambda x: x + torch.arange(6), MATRIX, also=INT8),
    "arange_step": Case(lambda x: x * torch.arange(1.0, -0.7, -0.3), MATRIX, also=INT8),
    "arange_mask_of_lengths": Case(
        lambda x, n: x.masked_fill(torch.arange(6) >= n[:, None], 0), MATRIX, integers(1, 7, 5)
    ),
    "linspace": Case(lambda x: x * torch.linspace(-1, 2, 6), MATRIX, also=INT8),
    "linspace_of_one": Case(lambda x: x * torch.linspace(3, 9, 1), MATRIX),
    "eye": Case(lambda x: x + torch.eye(5, 6), MATRIX, also=INT8),
    "eye_square": Case(lambda x: torch.eye(5) @ x, MATRIX),
    "full": Case(lambda x: x + torch.full((5, 1), 1.5), MATRIX, also=INT8),
    "full_infers_dtype": Case(
        lambda x: (x + torch.full((3,), 2), torch.full((2,), True)), int32s(0, 9, 3)
    ),
    "full_like": Case(lambda x: x * torch.full_like(x, -3), MATRIX, also=INT8),
    "zeros_and_ones": Case(
        lambda x: torch.cat([torch.zeros(1, 6), x, torch.ones(2, 6)]), MATRIX, also=INT8
    ),
    "zeros_like_and_ones_like": Case(
        lambda x: (x + torch.ones_like(x), torch.zeros_like(x)), MATRIX
    ),
    "new_tensors": Case(
        lambda x: x + x.new_ones(6) + x.new_zeros(5, 1) + x.new_full((), 2), MATRIX
    ),
    "scalar_tensor": Case(lambda x: x + torch.scalar_tensor(2.5), MATRIX, also=INT8),
    "tensor_literal": Case(lambda x: x * torch.tensor([1.0, -2.0, 3.0]), X, also=INT8),
    "fill": Case(lambda x: x + torch.fill(x, 2.0), MATRIX),
    "sinusoidal_positions": Case(
        lambda x: x + (torch.arange(5)[:, None] / 100 ** (torch.arange(6) / 6)).sin(), MATRIX
    ),
}
