"""Reads all that a service holds, and compares it with what an earlier release wrote."""

from __future__ import annotations

import hashlib
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from http_api import Http
from programs import ROOT

RELEASES = sorted((ROOT / "tests/e2e/releases").glob("*.tar.xz"))


def blobs_in(value: Any) -> Iterator[dict[str, str]]:
    if isinstance(value, dict) and {"sha256", "size_bytes"} <= value.keys():
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from blobs_in(part)


def whole_jobs(http: Http) -> dict[str, Any]:
    """Every job with its report, by id. Each of their files is downloaded and checked."""
    listed = http.call("ListJobs", page_size=1000).json["jobs"]
    jobs = {job["id"]: http.call("GetJob", id=job["id"]).json for job in listed}
    files = {(j["spec"]["project"], b["sha256"]) for j in jobs.values() for b in blobs_in(j)}
    for project, sha256 in files:
        contents = http.get(f"/api/v1/blobs/{sha256}?project={project}").body
        assert hashlib.sha256(contents).hexdigest() == sha256
    return jobs


def cut_to(new: Any, old: Any) -> Any:
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict):
        return {name: cut_to(new.get(name), value) for name, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return [cut_to(*pair) for pair in zip(new, old, strict=True)]
    return new


def unpack_release(archive: Path, folder: Path) -> Any:
    """Makes `data` and `admin` there, and returns what the release's own daemon said of them."""
    with tarfile.open(archive) as files:
        files.extractall(folder)
    return json.loads((folder / "told.json").read_text())
