"""Ranking, scattering, sampling and suppression in PyTorch, many to a model.

Each function gives its results by name. DRAWS has what makes its inputs.
"""

import itertools

import torch
import torch.nn.functional as F
from torchvision.ops import batched_nms, clip_boxes_to_image, nms

DRAWS = {}
MOST = 5


def model(draw):
    def register(function):
        DRAWS[function] = draw
        return function

    return register


def with_ties(*shape):
    """Zeros of both signs, infinities and NaNs are among them."""
    odd = torch.tensor([0.0, -0.0, torch.inf, -torch.inf, torch.nan])[torch.randint(5, shape)]
    return torch.where(torch.rand(shape) < 0.15, odd, torch.randint(-3, 4, shape) / 2)


@model(lambda: (with_ties(3, 9, 4), torch.randn(4, 70), torch.randint(-4, 4, (5, 8))))
def sorting(tied, distinct, ints):
    """PyTorch leaves open where topk and kthvalue find one of several equal values."""
    return {
        "sort": tied.sort(dim=1, stable=True),
        "descending": tied.sort(dim=0, descending=True, stable=True),
        "first_few": tied.flatten().argsort(descending=True, stable=True)[:20],
        "last_few": tied.flatten().argsort(stable=True)[:101],
        "ints": ints.argsort(descending=True, stable=True),
        "bools": (ints > 0).sort(stable=True),
        "msort": tied.msort(),
        "topk": distinct.topk(6),
        "least": distinct.topk(3, dim=0, largest=False),
        "tied_topk": tied.topk(4, dim=1).values,
        "kthvalue": distinct.kthvalue(9, keepdim=True),
        "tied_kthvalue": tied.kthvalue(8, dim=1).values,
        "median": tied.median(1),
        "even_median": tied.median(-1, keepdim=True),
        "int_median": ints.median(1),
        "whole_median": (distinct.median(), tied.median(), tied.nanmedian()),
        "nanmedian": (tied.nanmedian(0), tied.nanmedian(1)),
        "all_nan": (distinct * torch.nan).nanmedian(0).values,
        "rank_0": (distinct[0, 0].sort(), distinct[0, 1].median(0)),
    }


@model(lambda: (torch.randn(5, 6), torch.randint(5, (7, 4)), torch.randn(7, 6)))
def scattering(x, index, source):
    rows, ints, more = index[:, 0], (x * 4).long(), (source * 4).long()
    results = {
        "scatter": x.scatter(0, index, source),
        "across": x.scatter(1, index[:3], source),
        "value": x.scatter(0, index, 2.5),
        "add": x.scatter_add(0, index, source),
        "multiply": x.scatter(0, index, 1.5, reduce="multiply"),
        "bools": (x > 1).scatter_add(0, index, source > 0),
        "index_add": x.index_add(0, rows, source),
        "index_reduce": x.index_reduce(0, rows, source, "amin", include_self=False),
        "accumulate": x.index_put((rows,), source, accumulate=True),
        "masked_scatter": x.masked_scatter(x > 0, source),
        "write_by_mask": x.index_put((x > 0,), x[x > 0].sqrt()),
        "add_by_mask": x.index_put((x[:, 0] > 0,), x[x[:, 0] > 0] * 2, accumulate=True),
    }
    two = x[:, 1] >= x[:, 1].topk(2).values[1]
    results["rows_by_mask"] = x.index_put((two,), source[:2])
    results["mask_and_index"] = x.index_put((two, rows[:2]), source[0, :2], accumulate=True)
    one = x[:, 0] == x[:, 0].max()
    results["one_row_and_index"] = x.index_put((one, rows[:3]), source[0, 0])
    results["one_row_and_mask"] = x.index_put((one, source[0] > 0), source[1, 0])
    for how, own in itertools.product(("sum", "prod", "mean", "amax", "amin"), (True, False)):
        results[f"{how}_{own}"] = (
            x.scatter_reduce(0, index, source, how, include_self=own),
            ints.scatter_reduce(0, index, more, how, include_self=own),
        )
    return results


def draw_bags():
    offsets = F.pad(torch.randint(13, (4,)).sort().values, (1, 0))
    return torch.randn(6, 3), torch.randint(6, (12,)), offsets, torch.randn(12)


@model(draw_bags)
def bags(table, indices, offsets, weights):
    results = {
        "weighted": F.embedding_bag(
            indices, table, offsets, mode="sum", per_sample_weights=weights, padding_idx=0
        )
    }
    for mode, padding in itertools.product(("sum", "mean", "max"), (None, 2)):
        options = {"mode": mode, "padding_idx": padding}
        results[f"{mode}_{padding}"] = (
            F.embedding_bag(indices, table, offsets, **options),
            F.embedding_bag(indices, table, offsets, include_last_offset=True, **options),
            F.embedding_bag(indices.view(3, 4), table, **options),
        )
    return results


@model(lambda: (torch.randn(2, 3, 4, 5), torch.randn(2, 3, 4, 3) * 1.5, torch.randn(2, 12, 15)))
def sampling(image, grid, blocks):
    flat, volume = grid[..., :2], image[:, None]
    results = {
        "fold": F.fold(blocks, (4, 6), 2),
        "fold_with_all": F.fold(blocks, (6, 8), (3, 2), (2, 1), (2, 1), (2, 2)),
        "fold_unbatched": F.fold(blocks[0], (6, 10), 2, stride=2),
        "one_row": F.grid_sample(image[:, :, :1], flat, "bicubic", "reflection", True),
        "volume": F.grid_sample(volume, grid[:, None], "bilinear", "reflection", False),
        "nearest_in_volume": F.grid_sample(volume, grid[:, None], "nearest", "zeros", True),
        "halves": F.grid_sample(image, (flat * 4).round() / 4, "nearest", "zeros", True),
    }
    paddings = "zeros", "border", "reflection"
    for options in itertools.product(("bilinear", "nearest", "bicubic"), paddings, (False, True)):
        results[str(options)] = F.grid_sample(image, flat, *options)
    for aligned in (False, True):
        results[f"affine_{aligned}"] = (
            F.affine_grid(grid[:, 0, :2], [2, 1, 3, 4], aligned),
            F.affine_grid(grid[..., 0], [2, 1, 2, 3, 4], aligned),
        )
    return results


def draw_boxes():
    """Whole numbers give equal scores, and overlaps that are just the threshold. From call to call
    there are one box or many, and none or many above 0.5."""
    corners = torch.randint(int(torch.randint(1, 9, ())), (12, 2))
    sides = torch.randint(int(torch.randint(1, 5, ())), (12, 2)) + 2
    scores = torch.randint(int(torch.randint(4, 12, ())), (12,)) / 8
    return torch.cat([corners, corners + sides], 1).float(), scores, torch.randint(3, (12,))


@model(draw_boxes)
def suppression(boxes, scores, labels):
    """These have as many entries as there are boxes to keep."""
    keep = nms(boxes, scores, 0.5)[:MOST]
    by_class = batched_nms(boxes, scores, labels, 0.3)[:MOST]
    with torch.no_grad():
        high = scores > 0.5
        likely, their_scores = boxes[high], scores[high]
        kept = nms(likely, their_scores, 0.4)
    rows = torch.cat([likely[kept], their_scores[kept, None]], 1)[:MOST]
    rows[:, :2] += 1
    (places,) = torch.where(high)
    return {
        "kept": (keep, boxes[keep], scores[keep]),
        "two": keep[:2],
        "by_class": labels[by_class],
        "threshold_first": rows,
        "threshold_last": keep[scores[keep] > 0.5],
        "where": places[kept[:3]],
        "joined": torch.cat([keep, by_class])[1:8],
        "all_but_last": keep[:-1],
        "sorted_again": boxes[keep, 0].sort(stable=True),
        "nonzero": (boxes > 7).nonzero()[:6],
        "masked_select": boxes.masked_select(high[:, None])[:6],
        "best": their_scores.topk(torch.sym_min(3, their_scores.shape[0])).values[:3],
        "all_kept": nms(boxes, scores, 0.6),
        "looked_up": (F.embedding(keep, boxes), boxes.take_along_dim(keep[:, None], 0)),
        "one_hot": F.one_hot(keep, 12),
        "divisors": 7 // labels[labels > 0][:9],
        "equal_parts": torch.cat([torch.ones_like(keep), torch.ones_like(by_class)]),
        "start_and_whole": torch.cat([scores[:MOST][: keep.shape[0]], scores[:MOST]]),
    }


def kept_by_class(boxes, scores, labels, most):
    found = [torch.where((labels == label) & (scores > 0.5))[0] for label in range(3)]
    return [some[nms(boxes[some], scores[some], 0.3)[:most]] for some in found]


@model(draw_boxes)
def sizes_that_the_export_fixes(boxes, scores, labels):
    """Torchvision tells the export that each suppression keeps two boxes, or more."""
    parts = kept_by_class(boxes, scores, labels, 4)
    keep = torch.cat(parts)
    two = parts[0][:2]
    written = torch.zeros(3, 4)
    written[: two.shape[0]] = boxes[two]
    return {
        "best_of_all": boxes[keep[scores[keep].argsort(descending=True, stable=True)[:6]]],
        "topk": scores[keep].topk(min(5, keep.shape[0])).values,
        "two_each": torch.cat([part[:2] for part in parts]),
        "like": torch.full_like(two, 7),
        "written": written,
        "count": (two >= 0).sum(),
    }


@model(draw_boxes)
def fixed_counts(boxes, scores, _):
    """These have fixed shapes in PyTorch too."""
    every = nms(boxes, scores, 1 / 3)
    keep = every[:MOST]
    count = keep.shape[0]
    written = torch.zeros(MOST, 4)
    written[:count] = boxes[keep]
    mask = torch.zeros(12, dtype=torch.bool)
    mask[keep] = True
    high = scores[scores > 0.5]
    return {
        "written": written,
        "count": torch.full((1,), count),
        "padded": F.pad(scores[keep], (0, MOST - count), value=-2.0),
        "padded_and_cut": boxes[F.pad(every, (0, MOST), value=-1)[:MOST]],
        "joined": torch.cat([boxes[keep], boxes.new_zeros(MOST - count, 4)]),
        "mask": (mask, torch.zeros(12).index_fill(0, keep, 3.0)),
        "means": (boxes[keep].mean(0), high.mean()),
        "others": (high.sum(), (-boxes[keep]).max(), boxes[keep].argmin(0), (high > 0.7).all()),
        "ends": (boxes[keep][0], keep[-1]),
        "across": F.pad(every, (0, MOST), value=-1)[:MOST].cumsum(0),
        "nonzero": [torch.nonzero_static(boxes > 7, size=size, fill_value=9) for size in (4, 50)],
    }


def draw_few_writes():
    return torch.randn(2, 4100, 2), torch.randint(4095, 4100, (2, 9, 2)), torch.randn(2, 9, 2)


@model(draw_few_writes)
def few_writes_to_many_elements(x, index, source):
    return {
        "scatter": x.scatter(1, index, source),
        "value": x.scatter(1, index, 2.5),
        "rows": x.index_copy(1, index[0, :, 0], source),
        "add": x.scatter_add(1, index, source),
        "prod": x.scatter_reduce(1, index, source, "prod"),
    }


def traced_postprocessing(boxes, scores, labels):
    """For ONNX, whose exporter reads sizes from tensors. Topk leaves the order of ties open."""
    scores = scores + torch.arange(12) / 1000
    high = scores > 0.6
    likely, their_scores, their_labels = boxes[high], scores[high], labels[high]
    keep = batched_nms(likely, their_scores, their_labels, 0.3)[:MOST]
    count = torch._shape_as_tensor(their_scores)[0]
    best, places = their_scores.topk(torch.stack([count, torch.tensor(3)]).min())
    return (
        clip_boxes_to_image(likely[keep], (6, 6)),
        (best, their_labels[places]),
        their_scores.argsort()[:4],
        (torch.full_like(keep, 7), torch.arange(keep.shape[0]), scores[: keep.shape[0]]),
        F.pad(keep, (0, MOST), value=-2)[:MOST].cumsum(0),
        (their_scores[keep].sum(), 7 // labels[labels > 0][:9]),
    )
