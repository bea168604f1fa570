"""What splitting tensors saves and costs for MobileNetV2, and how long its search takes."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import networks
from programs import Cli
from tables import heading, measure, row

MOST_SEARCH_S = 1.0
LIMITS = {
    "whole tensors": (),
    "in 512 KiB": ("--region", "slow=512KiB"),
    "in 256 KiB": ("--region", "slow=256KiB"),
    "least RAM": ("--optimize", "size"),
}


def rows(scratch: Path) -> Iterator[bool]:
    model = networks.mobilenet_v2(224).save(scratch / "model.pt2")
    heading("MobileNetV2 at 224, M55", "RAM", "flash", "instr.", "cycles", "search s")
    whole_s = measure("compile", model, "--io", "int8").cpu_s
    for name, flags in LIMITS.items():
        report = Cli(scratch).run(model, "--io", "int8", *flags).report
        memory, profile = report["memory"], report["profile"]
        ram = sum(int(region["used_bytes"]) for region in memory["regions"])
        figures = ram, memory["flash_bytes"], profile["instructions"], profile["cycles"]
        search_s = measure("compile", model, "--io", "int8", *flags).cpu_s - whole_s if flags else 0
        yield row(name, *map(str, figures), f"{search_s:.2f}", holds=search_s <= MOST_SEARCH_S)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if all(list(rows(Path(folder)))) else 1)
