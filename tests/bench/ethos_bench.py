"""Paddock beside ExecuTorch's own export flow for Ethos-U, both through the same Vela.

ExecuTorch takes minutes over a large model, so its figures are kept in .cache/upstream/.
"""

from __future__ import annotations

import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import ROOT, Results
from tables import corpus, heading, measure, row

TARGETS = ("ethos-u55-128", "ethos-u85-256")
COMPARED = ("cycles", "scratch_bytes", "total_bytes")
MOST_RATIO = 1.02

ORACLE = Path(os.environ.get("PADDOCK_ORACLE", ROOT / ".venv-conformance"))
UPSTREAM = ROOT / "tests" / "support" / "upstream.py"
CACHE = ROOT / ".cache" / "upstream"

Figures = dict[str, Any]


def cache_entry(model: Path, target: str) -> Path:
    sources = model, UPSTREAM, ORACLE / "requirements.txt"
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return CACHE / f"{digest.hexdigest()}-{target}"


def run_upstream(models: list[Path]) -> None:
    """One process for all, so that importing PyTorch is in no model's time."""
    jobs = [(model, target, cache_entry(model, target)) for model in models for target in TARGETS]
    missing = [job for job in jobs if not (job[-1] / "figures.json").exists()]
    if arguments := [str(word) for job in missing for word in job]:
        command = [ORACLE / "bin" / "python", UPSTREAM, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)


def run_paddock(model: Path, target: str) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        cost = measure("compile", model, "--target", target, "--out", out, repeats=1)
        report = Results(Path(out)).report
    return {
        "cpu_s": cost.cpu_s,
        "cycles": int(report["profile"]["cycles"]),
        "scratch_bytes": int(report["memory"]["npu"]["scratch_bytes"]),
        "planned_bytes": sum(int(region["used_bytes"]) for region in report["memory"]["regions"]),
        "fallback": report["graph"]["fallback_ops"],
    }


def cells(figures: Figures) -> list[str]:
    """Cycles that leave out operators on the CPU are marked with a plus."""
    cycles = f"{figures['cycles']}{'+' if figures['fallback'] else ''}"
    return [f"{figures['cpu_s']:.2f}", cycles, *(str(figures[key]) for key in COMPARED[1:])]


def compare(target: str, models: dict[str, Path]) -> Iterator[bool]:
    heading(f"{target}, Vela's estimates", "CPU s", "cycles", "scratch B", "all RAM B")
    ratios = []
    for name, model in models.items():
        ours, theirs = (
            run_paddock(model, target),
            json.loads((cache_entry(model, target) / "figures.json").read_text()),
        )
        for figures in [ours] if "failure" in theirs else [ours, theirs]:
            figures["total_bytes"] = figures["scratch_bytes"] + figures["planned_bytes"]
        if "failure" in theirs:
            row(name, *cells(ours))
            row(f"  ExecuTorch fails: {theirs['failure'][:60]}")
            continue
        ratios.append([ours[key] / theirs[key] for key in COMPARED])
        yield row(name, *cells(ours), holds=max(ratios[-1]) <= MOST_RATIO)
        row("  ExecuTorch", *cells(theirs))
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    # The example alone may tie, as both flows can give Vela the same operators.
    holds = max(means) < 1 if len(ratios) > 1 else max(means) <= 1
    yield row("mean ratio", "", *(f"{mean:.3f}" for mean in means), holds=holds)


def main() -> int:
    models = {"dial_tones": ROOT / "examples" / "dial_tones" / "model.pt2"}
    models |= {name: path for name, path, quantized in corpus() if quantized}
    run_upstream(list(models.values()))
    verdicts = [holds for target in TARGETS for holds in compare(target, models)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
