"""Runs ExecuTorch's operator tests on the emulated Cortex-M55, in float and quantized."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from operators.cache import ROOT, name_of, saved_cases
from operators.suites import FILES
from operators.trials import ACCEPTED, Outcome, Verdict, in_float, quantized
from programs import daemon
from table.cache import one_in
from table.saved import SavedCase

LEAST_COMPILED = 0.995
RECHECKED_ONE_IN = 50
TRIALS = {"float": in_float, "quantized": quantized}


class Record:
    """Each case's latest outcome. It is on disk at once, so an interrupted run loses nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
        self.outcomes = {name: Outcome(Verdict(verdict), detail) for name, verdict, detail in rows}

    def add(self, name: str, outcome: Outcome) -> None:
        self.outcomes[name] = outcome
        with self.path.open("a") as file:
            print(json.dumps([name, outcome.verdict, outcome.detail]), file=file)

    def has_passed(self, name: str) -> bool:
        return name in self.outcomes and self.outcomes[name].verdict in ACCEPTED


def try_all(mode: str, cases: list[SavedCase], resume: bool, jobs: int) -> list[Outcome]:
    record = Record(ROOT / f"{mode}.jsonl")
    again = set(one_in(RECHECKED_ONE_IN, cases) if resume else cases)
    due = [case for case in cases if case in again or not record.has_passed(name_of(case))]
    with ThreadPoolExecutor(jobs) as pool:
        for name, outcome in zip(map(name_of, due), pool.map(TRIALS[mode], due), strict=True):
            record.add(name, outcome)
            if outcome.verdict not in (Verdict.RIGHT, Verdict.NOT_QUANTIZED):
                print(f"{name}: {outcome.verdict}: {outcome.detail:.300}", flush=True)
    return [record.outcomes[name_of(case)] for case in cases]


def passes(mode: str, outcomes: list[Outcome]) -> bool:
    counts = Counter(outcome.verdict for outcome in outcomes)
    # No target has float8 tensors, so the bar is for the other cases.
    compiled = 1 - counts[Verdict.REFUSED] / max(len(outcomes) - counts[Verdict.FLOAT8], 1)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(f"{mode}: {tally}; of those without float8, {compiled:.2%} compiled", flush=True)
    return compiled >= LEAST_COMPILED and counts[Verdict.WRONG] + counts[Verdict.INACCURATE] == 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/conformance/run operators", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for SUITE/FILE/CASE")
    parser.add_argument("--only", choices=TRIALS)
    parser.add_argument("--resume", action="store_true", help="skip most cases that passed before")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    chosen = [case for case in saved_cases(FILES) if re.search(arguments.pattern, name_of(case))]
    cases = [case for case in chosen if case.expected.exists()]
    print(f"{len(chosen)} cases, less {len(chosen) - len(cases)} that PyTorch cannot run or export")
    passed = bool(cases)
    with ExitStack() as stack:
        if "PADDOCK_SERVER" not in os.environ:
            os.environ["PADDOCK_SERVER"] = stack.enter_context(daemon(arguments.jobs))
        for mode in [arguments.only] if arguments.only else TRIALS:
            passed &= passes(mode, try_all(mode, cases, arguments.resume, arguments.jobs))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
