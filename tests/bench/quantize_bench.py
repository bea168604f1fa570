"""The time to quantize, beside that of ExecuTorch's Arm quantizer.

Paddock's is that of the whole compile, accuracy report included, less the start of its programs.
A model of the corpus takes part if it is float and has a calibration.npz beside it.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import networks
from programs import ROOT, write_arrays
from tables import corpus, heading, measure, row

MOST_SHARE = 1 / 5
PAIRS = 15
ORACLE = Path(os.environ.get("PADDOCK_ORACLE", ROOT / ".venv-conformance"))
UPSTREAM = ROOT / "tests" / "support" / "upstream_quantizer.py"

Job = tuple[Path, Path]  # A model and its samples.


def generated(network: networks.Network, samples: int, stem: Path) -> Job:
    shape = samples, *network.input.shape
    noise = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    write_arrays(stem.with_suffix(".npz"), "input", [noise])
    return network.save(stem.with_suffix(".pt2")), stem.with_suffix(".npz")


def call_s(job: Job) -> float:
    arguments = "compile", job[0], "--calibration", job[1], "--target", "TOSA-1.0+INT"
    return measure(*arguments, repeats=1).cpu_s


def paddock_s(job: Job, empty_job: Job) -> float:
    """Start-up drifts by more than a small job takes, so it is measured beside each call."""
    return max(statistics.median(call_s(job) - call_s(empty_job) for _ in range(PAIRS)), 0)


def upstream_s(jobs: list[Job]) -> list[float]:
    """One process for all, so that importing PyTorch is in no model's time."""
    command = [ORACLE / "bin" / "python", UPSTREAM, *(path for job in jobs for path in job)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return [float(line) for line in done.stdout.split()]


def compare(scratch: Path) -> bool:
    separable = networks.separable(96, [8, 16, 32, 32, 64, 64, 128, 256], quantized=False)
    jobs = {"separable_96": generated(separable, 8, scratch / "separable")}
    for name, path, quantized in corpus():
        if not quantized and (samples := path.with_name("calibration.npz")).exists():
            jobs[name] = path, samples
    empty_job = generated(networks.perceptron(2, 1, False), 1, scratch / "least")
    # The first model that upstream sees pays for its lazy imports, so it goes twice.
    theirs = upstream_s([jobs["separable_96"], *jobs.values()])[1:]

    heading("Quantizing, CPU s", "Paddock", "ExecuTorch", "share")
    verdicts = []
    for (name, job), their_s in zip(jobs.items(), theirs, strict=True):
        our_s = paddock_s(job, empty_job)
        figures = f"{our_s:.3f}", f"{their_s:.2f}", f"{our_s / their_s:.3f}"
        verdicts.append(row(name, *figures, holds=our_s <= MOST_SHARE * their_s))
    return all(verdicts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if compare(Path(folder)) else 1)
