"""A .tflite file through Paddock, beside the same file through Vela alone.

PADDOCK_MLPERF_TINY has MLPerf Tiny's four int8 models, as NAME.tflite or NAME/model.tflite.
"""

from __future__ import annotations

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import Results
from tables import heading, measure, mlperf_tiny, row
from tflite_models import classifier

TARGETS = ("ethos-u55-128", "ethos-u65-256", "ethos-u85-256")
MEMORIES = ("sram", "dram", "on_chip_flash", "off_chip_flash")
MOST_RATIO = 1.02


def vela_alone(model: Path, settings: str, folder: Path) -> tuple[int, int]:
    """Cycles, and the bytes in all memories."""
    flags = [flag for flag in settings.split() if not flag.startswith(("--config", "--output"))]
    vela = Path(sys.executable).with_name("vela")
    command = [vela, model, *flags, "--config=Arm/vela.ini", f"--output-dir={folder}"]
    subprocess.run(list(map(str, command)), capture_output=True, check=True)
    (file,) = folder.glob("*_summary_*.csv")
    (summary,) = csv.DictReader(file.read_text().splitlines())
    kibibytes = sum(float(summary[f"{memory}_memory_used"]) for memory in MEMORIES)
    return round(float(summary["cycles_total"])), round(1024 * kibibytes)


def compare(name: str, model: Path, target: str) -> bool:
    with tempfile.TemporaryDirectory() as out:
        measure("compile", model, "--target", target, "--out", out, repeats=1)
        report = Results(Path(out)).report
        (settings,) = (tool["settings"] for tool in report["tools"] if tool["name"] == "vela")
        theirs = vela_alone(model, settings, Path(out))
    ours = int(report["profile"]["cycles"]), sum(map(int, report["memory"]["npu"].values()))
    pairs = list(zip(ours, theirs, strict=True))
    holds = all(our <= MOST_RATIO * their for our, their in pairs)
    return row(name, *(str(figure) for pair in pairs for figure in pair), holds=holds)


def main() -> int:
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        models = {"generated": classifier("int8").save(Path(folder, "model.tflite"))}
        models |= mlperf_tiny()
        for target in TARGETS:
            heading(f"{target}, .tflite", "cycles", "Vela alone", "bytes", "Vela alone")
            verdicts += [compare(name, model, target) for name, model in models.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
