"""What the benchmarks share: their tables, their corpus and their way of timing a command."""

from __future__ import annotations

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from programs import Cost, cold_call

REPEATS = 3
NETWORKS = ("kws", "ic", "vww", "ad")  # Of MLPerf Tiny.


def measure(*arguments: object, repeats: int = REPEATS) -> Cost:
    """The least times and the greatest peak of a few cold calls."""
    costs = [cold_call(*arguments, "--json", "--no-cache") for _ in range(repeats)]
    for cost in costs:
        if cost.status != 0:
            sys.exit(f"paddock {' '.join(map(str, arguments))} failed:\n{cost.message}")
    wall_s, cpu_s = min(c.wall_s for c in costs), min(c.cpu_s for c in costs)
    return Cost(0, "", wall_s, cpu_s, max(c.peak_bytes for c in costs))


def median_ms(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def corpus() -> Iterator[tuple[str, Path, bool]]:
    """The name and file of each model under PADDOCK_CORPUS, and whether it is quantized."""
    if folder := os.environ.get("PADDOCK_CORPUS"):
        for path in sorted(Path(folder).rglob("*.pt2")):
            yield str(path.relative_to(folder)), path, b"quantized_decomposed" in path.read_bytes()


def mlperf_tiny() -> dict[str, Path]:
    if not (folder := os.environ.get("PADDOCK_MLPERF_TINY")):
        print("Set PADDOCK_MLPERF_TINY to measure MLPerf Tiny's models too.")
        return {}
    places = {name: Path(folder, name) for name in NETWORKS}
    return {
        name: place / "model.tflite" if place.is_dir() else place.with_suffix(".tflite")
        for name, place in places.items()
    }


def heading(title: str, *columns: str) -> None:
    print(f"\n{title:38}" + "".join(f"{column:>12}" for column in columns))


def row(name: str, *figures: str, holds: bool = True) -> bool:
    cells = "".join(f"{figure:>12}" for figure in figures)
    print(f"  {name:36}{cells}{'' if holds else '  OVER THE LIMIT'}", flush=True)
    return holds
