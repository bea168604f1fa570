#!/usr/bin/env python3
"""Gathers what bundles for one build are made from, and works out what each kernel needs.

    gather_runtime.py FOLDER LIBRARY --sources MEMBER=SOURCE... (--links CORE SYSTEM_LIBRARY...)...

FOLDER gets every file that a bundle may hold, under the name that it has there, and manifest.txt:

    file PATH [KERNEL...]          a bundle holds this file
    flash:CORE BYTES [KERNEL...]   this much code and constant data is linked for that core

A line that names kernels applies to a model that uses any of them, and any other to every model.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

RUNTIME = Path(__file__).resolve().parents[1]
IN_BUNDLE = Path("src/core/runtime")
# In lld's map: two addresses, the size, the alignment, and an input section.
SECTION = re.compile(
    r"^ *\w+ +\w+ +(\w+) +(\d+) {9}(\S.*:\(\.(?:text|rodata|data).*\))$", re.MULTILINE
)

Item = TypeVar("Item", bound=Hashable)


@dataclass(frozen=True)
class Link:
    members: set[str]  # Of the library.
    sections: set[tuple[str, int]]  # With the bytes of each, padding included.


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def link(roots: Iterable[str], libraries: list[Path]) -> Link:
    keep = [f"--undefined={root}" for root in roots]
    flags = ("--gc-sections", "--entry=paddock_run", "--trace", "--print-map", "--output=/dev/null")
    listing = output_of("ld.lld-19", *flags, *keep, *libraries)
    return Link(
        members=set(
            re.findall(rf"{re.escape(libraries[0].name)}\(([^()]+)\)$", listing, re.MULTILINE)
        ),
        sections={
            (name, -(-int(size, 16) // int(alignment)) * int(alignment))
            for size, alignment, name in SECTION.findall(listing)
        },
    )


def link_each_kernel(libraries: list[Path]) -> tuple[Link, dict[str, Link]]:
    """The API alone, and with each kernel."""
    symbols = re.findall(r" T (paddock_\w+)", output_of("llvm-nm-19", libraries[0]))
    api = [symbol for symbol in symbols if not symbol.endswith("_kernel")]
    return link(api, libraries), {
        symbol.removeprefix("paddock_").removesuffix("_kernel"): link([*api, symbol], libraries)
        for symbol in sorted(set(symbols) - set(api))
    }


def users_of(common: set[Item], by_kernel: Mapping[str, set[Item]]) -> dict[Item, list[str]]:
    """The kernels that need each item; none for those that every model needs."""
    users: dict[Item, list[str]] = defaultdict(list, {item: [] for item in common})
    for kernel, items in by_kernel.items():
        for item in items - common:
            users[item].append(kernel)
    return users


def flash_lines(core: str, common: Link, kernels: Mapping[str, Link]) -> Iterator[list[str]]:
    flash: Counter[tuple[str, ...]] = Counter()
    sections = users_of(common.sections, {name: each.sections for name, each in kernels.items()})
    for (_, size), users in sections.items():
        flash[tuple(users)] += size
    return ([f"flash:{core}", str(size), *users] for users, size in flash.items())


def files_of_every_bundle(library: Path) -> dict[Path, Path]:
    templates = RUNTIME / "bundle"
    headers = (path.relative_to(RUNTIME) for path in RUNTIME.rglob("*.h"))
    return {
        Path("lib/libpaddock.a"): library,
        Path("include/paddock.h"): RUNTIME / "api/paddock.h",
        Path("executorch/paddock_backend.cc"): RUNTIME / "executorch/paddock_backend.cc",
        **{path.relative_to(templates): path for path in templates.rglob("*") if path.is_file()},
        **{IN_BUNDLE / h: RUNTIME / h for h in headers if h.parts[0] not in ("bundle", "firmware")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("library", type=Path)
    parser.add_argument("--sources", nargs="+", required=True)
    parser.add_argument("--links", nargs="+", action="append", required=True)
    args = parser.parse_args()

    links = {
        core: link_each_kernel([args.library, *map(Path, system)]) for core, *system in args.links
    }
    common, kernels = next(iter(links.values()))  # Every core needs the same members.

    files = files_of_every_bundle(args.library)
    lines = [["file", str(path)] for path in files]
    sources = dict(pair.split("=") for pair in args.sources)
    members = users_of(common.members, {name: each.members for name, each in kernels.items()})
    for member, users in members.items():
        files[IN_BUNDLE / sources[member]] = RUNTIME / sources[member]
        lines.append(["file", str(IN_BUNDLE / sources[member]), *users])
    for core, (common, kernels) in links.items():
        lines += flash_lines(core, common, kernels)

    shutil.rmtree(args.folder, ignore_errors=True)
    for name, source in files.items():
        (args.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, args.folder / name)
    (args.folder / "manifest.txt").write_text(
        "".join(" ".join(line) + "\n" for line in sorted(lines))
    )


if __name__ == "__main__":
    main()
