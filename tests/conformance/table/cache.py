"""Keeps each family's exports on disk until its source, the exporter's or a package changes."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import zlib
from importlib.metadata import version
from pathlib import Path

from table.saved import SavedCase

SOURCES = Path(__file__).resolve().parent
ROOT = Path(os.environ.get("PADDOCK_CASES", SOURCES.parents[2] / ".cache" / "cases")).resolve()
FAMILIES = sorted(path.stem for path in (SOURCES / "families").glob("[a-z]*.py"))


def fingerprint(family: str) -> str:
    names = ("case.py", "export.py", "quantize.py", "saved.py", f"families/{family}.py")
    digest = hashlib.sha256(b"".join((SOURCES / name).read_bytes() for name in names))
    digest.update(" ".join(map(version, ("torch", "torchao", "executorch"))).encode())
    return digest.hexdigest()


def refresh_exports(root: Path, exporter: str, fingerprints: dict[str, str]) -> None:
    """Has the module `exporter` write anew each folder of `root` that has another fingerprint."""

    def is_current(name: str) -> bool:
        stamp = root / name / "fingerprint"
        return stamp.exists() and stamp.read_text() == fingerprints[name]

    root.mkdir(parents=True, exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stale := [name for name in fingerprints if not is_current(name)]:
            for name in stale:
                shutil.rmtree(root / name, ignore_errors=True)
            # A process of its own, so that the caller neither imports PyTorch nor forks.
            command = [sys.executable, "-m", exporter, str(root), *stale]
            search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
            subprocess.run(command, env=os.environ | search_path, check=True)
            for name in stale:
                (root / name / "fingerprint").write_text(fingerprints[name])


def refresh(families: list[str]) -> None:
    refresh_exports(ROOT, "table.export", {family: fingerprint(family) for family in families})


def saved_cases() -> list[SavedCase]:
    refresh(FAMILIES)
    return [SavedCase(path) for family in FAMILIES for path in sorted((ROOT / family).glob("*-*"))]


def saved_case(name: str) -> SavedCase:
    """`name` is FAMILY/NAME-FORM."""
    refresh([name.split("/")[0]])
    return SavedCase(ROOT / name)


def one_in(count: int, cases: list[SavedCase]) -> list[SavedCase]:
    """A sample that stays the same when other cases come and go."""
    return [case for case in cases if zlib.crc32(case.name.encode()) % count == 0]
