"""What it means for two sets of outputs to agree."""

import math

import numpy as np

from table.saved import Tolerance


def assert_agree(actual: list[np.ndarray], expected: list[np.ndarray], within: list[Tolerance]):
    """Dtypes and shapes must be equal, as must integers, infinities and the places of NaNs."""
    assert [(a.dtype, a.shape) for a in actual] == [(e.dtype, e.shape) for e in expected]
    for index, (got, wanted, tolerance) in enumerate(zip(actual, expected, within, strict=True)):
        if wanted.dtype.kind == "f":
            wrong = ~np.isclose(got, wanted, tolerance.rtol, tolerance.atol, equal_nan=True)
        else:
            wrong = got != wanted
        if wrong.any():
            first = tuple(map(int, np.argwhere(wrong)[0]))
            raise AssertionError(
                f"output_{index}{list(first)} is {got[first]}, not {wanted[first]}; "
                f"{wrong.sum()} of {wrong.size} elements are outside {tolerance}"
            )


def sqnr_db(actual: np.ndarray, expected: np.ndarray) -> float:
    """Over the elements that should be finite, since integers have no others."""
    finite = np.isfinite(expected)
    signal = expected[finite].astype(np.float64)
    noise = np.square(actual[finite] - signal).sum()
    if noise == 0:
        return math.inf
    ratio = np.square(signal).sum() / noise
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


def worst_sqnr_db(actual: list[np.ndarray], expected: list[np.ndarray]) -> float:
    return min(map(sqnr_db, actual, expected), default=math.inf)
