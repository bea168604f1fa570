"""What the cycle model adds to the CPU time of a run on QEMU."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from networks import separable
from programs import ROOT, Cli, daemon

RUNS = 2
LIMIT = 4.0
QEMU = "qemu-system-arm"
CORES = ("cortex-m55", "cortex-m4")

# Runs QEMU, without its plugin while the file `plain` exists, and notes its CPU time.
WRAPPER = """#!/bin/bash
words=()
while (($#)); do
  if [[ $1 == -plugin && -e {folder}/plain ]]; then shift; else words+=("$1"); fi
  shift
done
exec time -qf '%U %S' -o {folder}/seconds {qemu} "${{words[@]}}"
"""


def time_qemu_in(folder: Path) -> None:
    real = shlex.quote(shutil.which(QEMU) or QEMU)
    (folder / QEMU).write_text(WRAPPER.format(folder=shlex.quote(str(folder)), qemu=real))
    (folder / QEMU).chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    os.environ["PADDOCK_SANDBOX"] = "off"  # The wrapper writes a file.


def least_seconds(folder: Path, model: Path, core: str) -> float:
    times = []
    for _ in range(RUNS):
        Cli(folder).run(model, "--target", core, "--no-cache")
        times.append(sum(map(float, (folder / "seconds").read_text().split())))
    return min(times)


def main() -> int:
    worst = 0.0
    print(f"\nQEMU's CPU seconds, plain and with the cycle model, which may add {LIMIT:g} times")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        time_qemu_in(folder)
        widths = [16, 32, 64, 64, 128]
        models = {
            "example": ROOT / "examples/dial_tones/model.pt2",
            "int8 MobileNet-like": separable(256, widths, True).save(folder / "int8.pt2"),
            "float MobileNet-like": separable(96, widths, False).save(folder / "float.pt2"),
        }
        with daemon() as address:
            os.environ["PADDOCK_SERVER"] = address
            for name, model in models.items():
                for core in CORES:
                    (folder / "plain").touch()
                    plain = least_seconds(folder, model, core)
                    (folder / "plain").unlink()
                    modelled = least_seconds(folder, model, core)
                    ratio = (modelled - plain) / plain
                    worst = max(worst, ratio)
                    verdict = "  OVER THE LIMIT" if ratio > LIMIT else ""
                    print(f"  {name:22}{core:12}{plain:6.2f}{modelled:6.2f}{ratio:6.2f}{verdict}")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
