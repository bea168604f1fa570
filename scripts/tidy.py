#!/usr/bin/env python3
"""Runs clang-tidy on every CMake target, or on the named ones.

Most of clang-tidy's time goes to library headers, so each target is checked as one translation
unit. A clean result is remembered under the hash of everything that the unit reads.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build-lint"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paddock" / "tidy"
TIDY = "clang-tidy-19"
OWN_FILES = f"^{re.escape(str(ROOT))}/(client|core|options|report|server|tests|transport)/"


@dataclass(frozen=True)
class Unit:
    target: str
    source: str
    compiler: str
    flags: tuple[str, ...]


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def configure() -> None:
    """Writes the compile commands, and the generated headers that they need."""
    output_of("cmake", "--preset", "lint")
    made = output_of("ninja", "-C", BUILD, "-t", "targets", "rule", "CUSTOM_COMMAND").split()
    # Asked for a header, Ninja would first build the libraries that its target links.
    for header in (name for name in made if name.endswith(".h")):
        (BUILD / header).parent.mkdir(parents=True, exist_ok=True)
        output_of("sh", "-c", output_of("ninja", "-C", BUILD, "-t", "commands", "-s", header))


def unit_of(command: str) -> Unit | None:
    """What a build command compiles, if anything. The firmware's commands are hand-made."""
    parts = re.search(r"(\S*clang\+\+\S*) (.*?) -MD .*-c (\S+)", command)
    # Generated code is built with warnings off.
    if not parts or " -w " in command:
        return None
    target = re.search(r"CMakeFiles/([^/]+)\.dir/", command)
    name = target[1] if target else "paddock_firmware"
    return Unit(name, source=parts[3], compiler=parts[1], flags=tuple(shlex.split(parts[2])))


def repeats(unit: Unit) -> bool:
    """The runtime has many builds, and the default ones of the M4 and M55 show nearly all of it."""
    if unit.target != "paddock_firmware" or "/ports/" in unit.source:
        return False
    is_default = "-mfloat-abi=hard" in unit.flags
    return not is_default or {"-mcpu=cortex-m4", "-mcpu=cortex-m55"}.isdisjoint(unit.flags)


def units() -> list[Unit]:
    steps = json.loads(output_of("ninja", "-C", BUILD, "-t", "compdb"))
    return [unit for step in steps if (unit := unit_of(step["command"])) and not repeats(unit)]


def portable(text: bytes) -> bytes:
    """Lets clones in different folders share results."""
    return text.replace(bytes(ROOT), b"")


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256(portable(Path(path).read_bytes())).digest()


def fingerprint(unit: Unit) -> str:
    rule = output_of(unit.compiler, *unit.flags, "-M", unit.source)
    _, *read = shlex.split(rule.replace("\\\n", ""))
    digest = hashlib.sha256(portable(repr(unit).encode()))
    for path in (*read, str(ROOT / ".clang-tidy"), __file__):
        digest.update(digest_of(path))
    return digest.hexdigest()


def check(unit: Unit) -> bool:
    stamp = CACHE / fingerprint(unit)
    if stamp.exists():
        return True
    command = (TIDY, "--quiet", f"--header-filter={OWN_FILES}", unit.source, "--", *unit.flags)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"{unit.target}: not clean\n{done.stdout or done.stderr}", flush=True)
        return False
    print(f"{unit.target}: clean", flush=True)
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="such as paddock_ir")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()

    configure()
    chosen = units()
    known = {unit.target for unit in chosen}
    if unknown := set(args.targets) - known:
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(sorted(known))}")
    if args.targets:
        chosen = [unit for unit in chosen if unit.target in args.targets]

    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = sum(pool.map(check, chosen))
    print(f"clang-tidy: {clean} of {len(chosen)} units are clean")
    return 0 if clean == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
