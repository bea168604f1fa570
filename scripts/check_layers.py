#!/usr/bin/env python3
"""Fails on a C++ include that points up the layers, or that goes round between folders.

It checks this checkout, or the git repository that its argument names.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)

# From the lowest up. A file includes only its own folder and lower layers, so never a folder that
# shares its layer. A folder stands for all inside it that is not listed; `*` stands for each of
# those apart.
LAYERS = [
    "core/runtime",
    "core/support",
    "core/ir core/npu",
    "core/ir/aten core/ir/tosa",
    "core/ir/control core/ir/custom",
    "core/ir/portable",
    "core/timing",
    "core/target",
    "core/eval core/accuracy",
    "core/data",
    "core/memory",
    "core/memory/solver",
    "core/memory/schedule",
    "core/memory/split",
    "core/transforms/lower",
    (
        "core/transforms/decompose core/transforms/fold "
        "core/transforms/layout core/transforms/simplify"
    ),
    "core/transforms/fourier core/transforms/quantize",
    "core/formats/*",
    "core/frontends core/backends",
    "core/backends/delegates",
    "core/frontends/* core/backends/*",
    "core/pipeline core/runner",
    "options report transport",
    "server/common",
    "server/process server/store",
    "server/access server/farm server/history server/worker/qemu",
    "server/jobs server/worker",
    "server/scheduler server/steps server/worker/hardware",
    "server/api",
    "server/http",
    "server/daemon",
    "client",
    "tools",
]
# The client is also built alone, so it includes nothing of the server's.
BARRED = {("client", "server")}
# An emulator that shared the kernels' arithmetic would share their faults.
INDEPENDENT = {("core/npu", "core/runtime")}
RANKS = {pattern: rank for rank, layer in enumerate(LAYERS) for pattern in layer.split()}


def place_of(path: str) -> tuple[str, str]:
    """The folder that a file counts under, and that folder's entry in LAYERS."""
    for folder in Path(path).parents:
        for pattern in (str(folder), f"{folder.parent}/*"):
            if pattern in RANKS:
                return str(folder), pattern
    sys.exit(f"{path} is in no layer; add its folder to LAYERS in {Path(__file__).name}")


def faults(root: Path) -> list[str]:
    command = "git", "ls-files", "--cached", "--others", "--exclude-standard", "*.h", "*.cc"
    listed = subprocess.check_output([*command, ":!tests"], cwd=root, text=True).splitlines()
    files = {path for path in listed if (root / path).exists()}
    found = []
    needs: dict[str, set[str]] = defaultdict(set)
    for path in sorted(files):
        folder, pattern = place_of(path)
        for header in files.intersection(INCLUDE.findall((root / path).read_text())):
            other, other_pattern = place_of(header)
            needs[path].add(header)
            if other == folder:
                continue
            needs[folder].add(other)
            if (Path(folder).parts[0], Path(other).parts[0]) in BARRED:
                found.append(f"{path} includes {header}, but {folder} is built without {other}")
            elif (folder, other) in INDEPENDENT:
                found.append(f"{path} includes {header}, but {folder} must not rest on {other}")
            elif RANKS[other_pattern] >= RANKS[pattern]:
                found.append(f"{path} includes {header}, but {other} is not below {folder}")
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        found.append("includes go round: " + " <- ".join(error.args[1]))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or None)
