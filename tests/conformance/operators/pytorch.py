"""What PyTorch itself says of a case whose result is in doubt."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from agreement import sqnr_db
from programs import read_arrays
from table.saved import SavedCase

Arrays = list[np.ndarray]

INT8_STEPS = 255
NEIGHBOURS = 32
COARSE, FINE = 16, 256  # Pieces of the way from the inputs to a neighbour.
LOADING = threading.Lock()
NUMPY_FLOATS = (torch.float16, torch.float32, torch.float64)


def array_of(tensor: torch.Tensor) -> np.ndarray:
    is_foreign = tensor.is_floating_point() and tensor.dtype not in NUMPY_FLOATS
    return (tensor.float() if is_foreign else tensor).contiguous().numpy()


def flat(arrays: Arrays) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays], dtype=np.float64)


def load(case: SavedCase, float64: bool = False) -> Callable[[Arrays], Arrays]:
    with LOADING:
        program = torch.export.load(case.model)
        module = program.module(check_guards=False)
    leaves, structure = tree_flatten(program.example_inputs)

    def like(example: torch.Tensor, array: np.ndarray) -> torch.Tensor:
        is_widened = float64 and example.is_floating_point()
        return torch.tensor(array, dtype=torch.float64 if is_widened else example.dtype)

    @torch.no_grad()
    def call(inputs: Arrays) -> Arrays:
        arrays = iter(inputs)
        given = [like(leaf, next(arrays)) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        results = (module.double() if float64 else module)(*tree_unflatten(given, structure)[0])
        return [array_of(leaf) for leaf in tree_leaves(results) if torch.is_tensor(leaf)]

    return call


def most_precise(case: SavedCase) -> Callable[[Arrays], Arrays]:
    function = load(case, float64=True)
    try:
        function(read_arrays(case.inputs, "input"))
    except RuntimeError:  # The graph names its dtypes.
        return load(case)
    return function


def neighbours(inputs: Arrays) -> list[Arrays]:
    """Inputs whose every float is one int8 step higher or lower."""
    random = np.random.default_rng(0)

    def moved(array: np.ndarray) -> np.ndarray:
        if array.dtype.kind != "f":
            return array
        step = np.ptp(np.append(array, 0)) / INT8_STEPS
        return array + random.choice([-step, step], array.shape)

    return [list(map(moved, inputs)) for _ in range(NEIGHBOURS)]


def jumps(function: Callable[[Arrays], Arrays], start: Arrays, end: Arrays, pieces: int) -> float:
    """The length of the vector of each output element's largest change over one piece."""

    def at(share: float) -> np.ndarray:
        pairs = zip(start, end, strict=True)
        return flat(function([a + (b - a) * share if a.dtype.kind == "f" else a for a, b in pairs]))

    largest = 0
    for before, after in itertools.pairwise(map(at, np.linspace(0, 1, pieces + 1))):
        largest = np.fmax(largest, np.abs(after - before))
    return float(np.linalg.norm(largest))


def steps_explain(case: SavedCase, outputs: Arrays, floor_db: float) -> bool:
    """Whether PyTorch gives these values too within a step of the inputs, and gets there by jumps.

    As the pieces get finer, a jump keeps its size. A slope's share shrinks, and a pole's grows.
    """
    function, inputs = most_precise(case), read_arrays(case.inputs, "input")
    points = [inputs, *neighbours(inputs)]
    actual, results = flat(outputs), np.stack([flat(function(point)) for point in points])
    nearest = np.nan_to_num(np.abs(results - actual), nan=np.inf).argmin(axis=0)
    if sqnr_db(actual, np.take_along_axis(results, nearest[None], axis=0)[0]) < floor_db:
        return False
    furthest = points[np.nansum(np.square(results - results[0]), axis=1).argmax()]
    coarse, fine = (jumps(function, inputs, furthest, pieces) for pieces in (COARSE, FINE))
    return coarse / 2 < fine < coarse * 2
