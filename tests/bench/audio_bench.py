"""Modelled cycles of real FFTs, of an MFCC front end and of the keyword spotter."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx

from onnx_models import normal, parse, save
from programs import ROOT, Cli
from tables import heading, row

MACHINES = {
    "M55": ("--target", "cortex-m55"),
    "M55, fast": ("--target", "cortex-m55", "--region", "fast=128KiB"),
    "M4": ("--target", "cortex-m4"),
}
FRAME, HOP, BINS, BANDS = 512, 320, 257, 40
SPOTTER = ROOT / "examples" / "keyword_spotter"

# For each machine. The first waits for its RAM, to which the cache writes through.
MOST_FFT_CYCLES = 7.0, 3.2, 11.7  # For each n log2(n).
MOST_MFCC_CYCLES = 1_500_000, 870_000, 3_350_000
MOST_SPOTTER_CYCLES = {"float": (94_000, 70_000, 180_000), "fixed": (55_000, 33_000, 138_000)}


def fft(length: int) -> onnx.ModelProto:
    return parse(f"""fft (float[1,{length},1] x) => (float[1,{length // 2 + 1},2] z) {{
        z = DFT <onesided = 1> (x) }}""")


def mfcc() -> onnx.ModelProto:
    """Ten coefficients for each 20 ms of one second."""
    window = np.hanning(FRAME).astype(np.float32)
    edges = 700 * np.expm1(np.linspace(0, np.log1p(8000 / 700), BANDS + 2)) * FRAME / 16000
    bank = [np.interp(range(BINS), edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return parse(
        """mfcc (float[1,16000,1] audio) => (float[1,49,10] coefficients) {
            spectra = STFT (audio, hop, window)
            powers = ReduceSumSquare <keepdims = 0> (spectra, last)
            bands = MatMul (powers, bank)
            raised = Add (bands, least)
            logarithms = Log (raised)
            coefficients = MatMul (logarithms, cosines)
        }""",
        hop=np.array(HOP),
        window=window,
        last=np.array([3]),
        bank=np.array(bank, np.float32).T,
        least=np.array(1e-6, np.float32),
        cosines=normal(BANDS, 10),
    )


def rows(scratch: Path) -> Iterator[bool]:
    def measured(name: str, model: Path, flags: tuple, most: Iterable[float], op: str = "") -> bool:
        reports = [
            Cli(scratch).run(model, *machine, *flags).report for machine in MACHINES.values()
        ]
        layers = [report["profile"]["layers"] for report in reports]
        cycles = [sum(int(x["cycles"]) for x in each if op in x["op"]) for each in layers]
        holds = all(0 < count <= limit for count, limit in zip(cycles, most, strict=True))
        return row(name, *map(str, cycles), holds=holds)

    heading("Cycles of audio front ends", *MACHINES)
    for name, flags in {"float": (), "fixed": ("--calibration", "random")}.items():
        for length in (400, 480, 512, 640):
            model = save(fft(length), scratch / "model.onnx")
            most = [limit * length * np.log2(length) for limit in MOST_FFT_CYCLES]
            yield measured(f"real FFT of {length}, {name}", model, flags, most, op="STFT")
        model = save(mfcc(), scratch / "model.onnx")
        yield measured(f"MFCC of a second, {name}", model, flags, MOST_MFCC_CYCLES)
    for name, flags in {"float": (), "fixed": ("--calibration", SPOTTER / "samples.npz")}.items():
        model, most = SPOTTER / "float.pt2", MOST_SPOTTER_CYCLES[name]
        yield measured(f"keyword spotter, {name}", model, flags, most)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if all(list(rows(Path(folder)))) else 1)
