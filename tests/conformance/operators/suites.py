"""Where the wheel keeps its operator tests. A file of them is named SUITE/OPERATOR."""

from importlib.metadata import distribution
from pathlib import Path

BACKENDS = Path(str(distribution("executorch").locate_file("executorch/backends")))
SUITES = {"common": BACKENDS / "test/suite/operators", "arm": BACKENDS / "arm/test/ops"}
FILES = [
    f"{suite}/{path.stem.removeprefix('test_')}"
    for suite, folder in SUITES.items()
    for path in sorted(folder.glob("test_*.py"))
    if "mxfp" not in path.stem  # Block floats, which no .npz file can hold.
]


def source_of(name: str) -> Path:
    suite, operator = name.split("/")
    return SUITES[suite] / f"test_{operator}.py"
