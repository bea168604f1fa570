"""What PyTorch itself says of a case whose result is in doubt."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from agreement import worst_sqnr_db
from programs import read_arrays
from table.saved import SavedCase

Arrays = list[np.ndarray]

INT8_STEPS = 255
COARSE, FINE = 16, 256  # Pieces of the way from an input to its rounded value.
LOADING = threading.Lock()


def load(case: SavedCase, float64: bool = False) -> Callable[[Arrays], Arrays]:
    with LOADING:
        program = torch.export.load(case.model)
        module = program.module(check_guards=False)
    leaves, structure = tree_flatten(program.example_inputs)

    def tensor_of(array: np.ndarray) -> torch.Tensor:
        tensor = torch.tensor(array)
        return tensor.double() if float64 and tensor.is_floating_point() else tensor

    @torch.no_grad()
    def call(inputs: Arrays) -> Arrays:
        tensors = map(tensor_of, inputs)
        given = [next(tensors) if torch.is_tensor(leaf) else leaf for leaf in leaves]
        results = (module.double() if float64 else module)(*tree_unflatten(given, structure)[0])
        return [leaf.numpy() for leaf in tree_leaves(results) if torch.is_tensor(leaf)]

    return call


def outputs_in_float64(case: SavedCase) -> Arrays:
    try:
        return load(case, float64=True)(read_arrays(case.inputs, "input"))
    except RuntimeError:  # The graph names its dtypes.
        return read_arrays(case.expected, "output")


def rounded(array: np.ndarray) -> np.ndarray:
    step = np.ptp(np.append(array, 0)) / INT8_STEPS if array.dtype.kind == "f" else 0
    return (np.rint(array / step) * step).astype(array.dtype) if step else array


def jumps(function: Callable[[Arrays], Arrays], start: Arrays, end: Arrays, pieces: int) -> float:
    """The length of the vector of each output element's largest change over one piece."""

    def at(share: float) -> np.ndarray:
        between = [
            (a + (b - a) * share).astype(a.dtype) if a.dtype.kind == "f" else a
            for a, b in zip(start, end, strict=True)
        ]
        return np.concatenate([output.ravel() for output in function(between)], dtype=np.float64)

    largest = 0
    for before, after in itertools.pairwise(map(at, np.linspace(0, 1, pieces + 1))):
        largest = np.fmax(largest, np.abs(after - before))
    return float(np.linalg.norm(largest))


def has_steps_under(floor_db: float, case: SavedCase) -> bool:
    """Whether rounding the inputs to int8 alone takes PyTorch under the floor, and by jumps.

    As the pieces get finer, a jump keeps its size. A slope's share shrinks, and a pole's grows.
    """
    function, inputs = load(case), read_arrays(case.inputs, "input")
    ends = list(map(rounded, inputs))
    if worst_sqnr_db(function(ends), function(inputs)) >= floor_db:
        return False
    coarse, fine = (jumps(function, inputs, ends, pieces) for pieces in (COARSE, FINE))
    return coarse / 2 < fine < coarse * 2
