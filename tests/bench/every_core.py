"""Runs every .pt2 under a folder on every core, and prints its modelled cycles.

    PYTHONPATH=tests/support .venv/bin/python tests/bench/every_core.py FOLDER [PATTERN]

Each run's outputs are held against the host evaluator's. It fails on anything but that check
passing, or a model that the emulator's memory does not hold.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from programs import PADDOCK, daemon

CORES = [f"cortex-{core}" for core in ("m0plus", "m3", "m4", "m33", "m7", "m55", "m85")]
FAILED = "FAILED"


def cycles_of(server: str, model: Path, core: str) -> str:
    command = [str(PADDOCK), "run", str(model), "--server", server, "--target", core, "--json"]
    if (inputs := model.with_name("inputs.npz")).exists():
        command += ["--input", str(inputs)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0 and (report := json.loads(done.stdout))["output_check"]["passed"]:
        return f"{int(report['profile']['cycles']):,}"
    if done.returncode == 1 and "has no room" in done.stderr:
        return "no room"
    print(f"{model} on {core}: {done.stderr.strip()}", file=sys.stderr)
    return FAILED


def main(folder: str, pattern: str = "*.pt2") -> int:
    models = sorted(Path(folder).rglob(pattern))
    if not models:
        sys.exit(f"there is no {pattern} under {folder}")
    workers = len(os.sched_getaffinity(0))
    failures = 0
    print(f"{'':32}" + "".join(f"{core:>16}" for core in CORES))
    with daemon(workers) as server, ThreadPoolExecutor(workers) as pool:
        for model in models:
            row = list(pool.map(partial(cycles_of, server, model), CORES))
            cells = "".join(f"{cell:>16}" for cell in row)
            print(f"{model.relative_to(folder)!s:32}{cells}", flush=True)
            failures += row.count(FAILED)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
