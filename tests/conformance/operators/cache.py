"""Keeps each test file's exports on disk until the exporter or a package changes."""

from __future__ import annotations

import hashlib
from importlib.metadata import version
from pathlib import Path

from table.cache import ROOT as TABLE_ROOT
from table.cache import refresh_exports
from table.saved import SavedCase

ROOT = TABLE_ROOT.with_name("operators")


def fingerprint() -> str:
    digest = hashlib.sha256(Path(__file__).with_name("export.py").read_bytes())
    digest.update(" ".join(map(version, ("torch", "executorch"))).encode())
    return digest.hexdigest()


def saved_cases(files: list[str]) -> list[SavedCase]:
    refresh_exports(ROOT, "operators.export", dict.fromkeys(files, fingerprint()))
    return [SavedCase(path) for file in files for path in sorted((ROOT / file).glob("*-*"))]


def name_of(case: SavedCase) -> str:
    return str(case.folder.relative_to(ROOT))
