"""Runs one case on the emulated Cortex-M55, in float or quantized, and says how it went."""

from __future__ import annotations

import enum
import importlib
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np

from agreement import assert_agree, worst_sqnr_db
from programs import Cli, Results, read_arrays, write_arrays
from table.saved import FLOAT_RTOL, SavedCase

FLOOR_DB = 20.0
SAMPLES = 2, 64  # The fewest and the most, for about this many values:
CALIBRATION_VALUES = 50_000
FLOAT64_NOISE = 1e-12


class Verdict(enum.StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    REFUSED = "refused"
    FLOAT8 = "refused for float8"
    INACCURATE = f"under {FLOOR_DB:.0f} dB"
    STEPS = "a step function of a rounded input"
    NOT_QUANTIZED = "nothing to calibrate on"


ACCEPTED = Verdict.RIGHT, Verdict.STEPS, Verdict.NOT_QUANTIZED


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: str = ""


class Stopped(Exception):
    """The job gave no outputs."""

    def __init__(self, verdict: Verdict, message: str) -> None:
        self.outcome = Outcome(verdict, " ".join(message.split()))


def run(case: SavedCase, scratch: Path, *options: object) -> list[np.ndarray]:
    inputs = ("--input", case.inputs) if read_arrays(case.inputs, "input") else ()
    results = Results(scratch / "job")
    command = "run", case.model, "--target", "cortex-m55", "--no-remedies", "--out", results.folder
    try:
        done = Cli(scratch)(*command, *inputs, *options)
    except subprocess.TimeoutExpired as error:
        raise Stopped(Verdict.WRONG, str(error)) from error
    message = (done.stderr or done.stdout).replace(str(case.folder), "")
    if done.returncode == 2:
        raise Stopped(Verdict.FLOAT8 if "float8" in message else Verdict.REFUSED, message)
    if done.returncode not in (0, 1):
        raise Stopped(Verdict.WRONG, message)
    if not (results.folder / "outputs.npz").exists():
        raise Stopped(Verdict.REFUSED, message)
    checks = (results.report.get(name, {}) for name in ("output_check", "compiler_check"))
    for check in checks:
        if not check.get("passed", True):
            raise Stopped(Verdict.WRONG, f"the job's own check failed: {check['difference']}")
    types = [(array.dtype, array.shape) for array in results.outputs]
    if types != [(array.dtype, array.shape) for array in read_arrays(case.expected, "output")]:
        raise Stopped(Verdict.WRONG, f"the outputs are {types}")
    return results.outputs


def pytorch() -> ModuleType:
    """Few cases need it, and it takes seconds to import."""
    return importlib.import_module("operators.pytorch")


def agrees_in_float64(case: SavedCase, outputs: list[np.ndarray]) -> bool:
    """Where terms cancel, PyTorch's float32 result may be nothing but its own rounding."""
    exact = pytorch().most_precise(case)(read_arrays(case.inputs, "input"))
    return all(
        np.allclose(actual, truth, FLOAT_RTOL, FLOAT64_NOISE, equal_nan=True)
        for actual, truth in zip(outputs, exact, strict=True)
    )


def in_float(case: SavedCase) -> Outcome:
    expected = read_arrays(case.expected, "output")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            outputs = run(case, Path(scratch))
        except Stopped as stop:
            return stop.outcome
    try:
        assert_agree(outputs, expected, case.read_terms().tolerances)
    except AssertionError as error:
        if not agrees_in_float64(case, outputs):
            return Outcome(Verdict.WRONG, str(error))
    return Outcome(Verdict.RIGHT)


def samples_like(inputs: list[np.ndarray]) -> list[np.ndarray]:
    """New floats from the distribution of each input's own. Indices and masks stay as they are."""
    random = np.random.default_rng(0)
    count = np.clip(CALIBRATION_VALUES // max(sum(array.size for array in inputs), 1), *SAMPLES)

    def draw(array: np.ndarray) -> np.ndarray:
        shape = (count, *array.shape)
        if array.dtype.kind != "f" or array.size == 0:
            return np.broadcast_to(array, shape)
        places = random.uniform(0, array.size - 1, shape)
        return np.interp(places, np.arange(array.size), np.sort(array, None)).astype(array.dtype)

    return list(map(draw, inputs))


def quantized(case: SavedCase) -> Outcome:
    inputs, expected = read_arrays(case.inputs, "input"), read_arrays(case.expected, "output")
    floats = [array for array in inputs if array.dtype.kind == "f"]
    if not floats or not all(np.isfinite(array).all() for array in floats):
        return Outcome(Verdict.NOT_QUANTIZED)
    with tempfile.TemporaryDirectory() as scratch:
        samples = Path(scratch, "samples.npz")
        write_arrays(samples, "input", samples_like(inputs))
        try:
            outputs = run(case, Path(scratch), "--calibration", samples)
        except Stopped as stop:
            return stop.outcome
    reached = worst_sqnr_db(outputs, expected)
    if reached >= FLOOR_DB or agrees_in_float64(case, outputs):
        return Outcome(Verdict.RIGHT, f"{reached:.1f} dB")
    is_excused = pytorch().steps_explain(case, outputs, FLOOR_DB)
    return Outcome(Verdict.STEPS if is_excused else Verdict.INACCURATE, f"{reached:.1f} dB")
