"""Modelled cycles of FFTs, and of an MFCC front end against the same with a dense DFT."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from onnx_models import normal, parse, save
from programs import Cli
from tables import heading, row

MACHINES = {
    "M55": ("--target", "cortex-m55"),
    "M55, fast": ("--target", "cortex-m55", "--region", "fast=128KiB"),
    "M4": ("--target", "cortex-m4"),
}
ARITHMETIC = {"float": (), "fixed": ("--calibration", "random")}
FRAME, HOP, BINS, BANDS = 512, 320, 257, 40


def fft(length: int) -> onnx.ModelProto:
    return parse(f"""fft (float[1,{length},1] x) => (float[1,{length // 2 + 1},2] z) {{
        z = DFT <onesided = 1> (x) }}""")


def mfcc(is_dense: bool) -> onnx.ModelProto:
    """Ten coefficients for each 20 ms of one second."""
    window = np.hanning(FRAME).astype(np.float32)
    edges = 700 * np.expm1(np.linspace(0, np.log1p(8000 / 700), BANDS + 2)) * FRAME / 16000
    bank = [np.interp(range(BINS), edges[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    table = np.fft.rfft(np.diag(window)).T
    dense = f"""row = Transpose <perm = [0, 2, 1]> (audio)
        sums = Conv <strides = [{HOP}]> (row, table)
        frames = Transpose <perm = [0, 2, 1]> (sums)
        spectra = Reshape (frames, pairs)"""
    return parse(
        f"""mfcc (float[1,16000,1] audio) => (float[1,49,10] coefficients) {{
            {dense if is_dense else "spectra = STFT (audio, hop, window)"}
            powers = ReduceSumSquare <keepdims = 0> (spectra, last)
            bands = MatMul (powers, bank)
            raised = Add (bands, least)
            logarithms = Log (raised)
            coefficients = MatMul (logarithms, cosines)
        }}""",
        table=np.stack([table.real, table.imag], 1).reshape(-1, 1, FRAME).astype(np.float32),
        pairs=np.array([1, -1, BINS, 2]),
        hop=np.array(HOP),
        window=window,
        last=np.array([3]),
        bank=np.array(bank, np.float32).T,
        least=np.array(1e-6, np.float32),
        cosines=normal(BANDS, 10),
    )


def rows(scratch: Path) -> Iterator[bool]:
    def cycles(model: onnx.ModelProto, *flags: str, op: str = "") -> list[int]:
        path = save(model, scratch / "model.onnx")
        reports = [Cli(scratch).run(path, *machine, *flags).report for machine in MACHINES.values()]
        layers = [report["profile"]["layers"] for report in reports]
        return [sum(int(x["cycles"]) for x in each if op in x["op"]) for each in layers]

    heading("Cycles of audio front ends", *MACHINES)
    for name, flags in ARITHMETIC.items():
        for length in (400, 480, 512, 640):
            yield row(f"real FFT of {length}, {name}", *map(str, cycles(fft(length), *flags, op="STFT")))
        dense, ours = cycles(mfcc(True), *flags), cycles(mfcc(False), *flags)
        yield row(f"MFCC by a dense DFT, {name}", *map(str, dense))
        is_faster = all(a < b for a, b in zip(ours, dense, strict=True))
        yield row(f"MFCC, {name}", *map(str, ours), holds=is_faster)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if all(list(rows(Path(folder)))) else 1)
