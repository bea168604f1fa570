"""Runs ExecuTorch's operator tests on the emulated Cortex-M55, in float and quantized."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from operators.cache import name_of, saved_cases
from operators.suites import FILES
from operators.trials import Outcome, Verdict, in_float, quantized
from programs import PADDOCK, daemon
from table.saved import SavedCase

LEAST_COMPILED = 0.995
TRIALS = {"float": in_float, "quantized": quantized}
SETTLED = (Verdict.RIGHT, Verdict.NOT_QUANTIZED)

Outcomes = dict[str, Outcome]


def record_path(mode: str) -> Path:
    return PADDOCK.parents[1] / f"operators_{mode}.json"


def read_record(mode: str) -> Outcomes:
    rows = json.loads(record_path(mode).read_text()) if record_path(mode).exists() else {}
    return {name: Outcome(Verdict(row["verdict"]), row["detail"]) for name, row in rows.items()}


def write_record(mode: str, outcomes: Outcomes) -> None:
    rows = {name: asdict(outcome) for name, outcome in outcomes.items()}
    record_path(mode).write_text(json.dumps(rows, indent=1))


def try_all(trial: Callable[[SavedCase], Outcome], cases: list[SavedCase], jobs: int) -> Outcomes:
    outcomes = {}
    with ThreadPoolExecutor(jobs) as pool:
        for name, outcome in zip(map(name_of, cases), pool.map(trial, cases), strict=True):
            outcomes[name] = outcome
            if outcome.verdict not in SETTLED:
                print(f"{name}: {outcome.verdict}: {outcome.detail:.300}", flush=True)
    return outcomes


def passes(mode: str, outcomes: Outcomes) -> bool:
    counts = Counter(outcome.verdict for outcome in outcomes.values())
    compiled = 1 - counts[Verdict.REFUSED] / max(len(outcomes), 1)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(f"{mode}: {len(outcomes)} cases, {compiled:.2%} compiled: {tally}", flush=True)
    return compiled >= LEAST_COMPILED and counts[Verdict.WRONG] + counts[Verdict.INACCURATE] == 0


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/conformance/run operators", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex for SUITE/FILE/CASE")
    parser.add_argument("--only", choices=TRIALS)
    parser.add_argument("--failed", action="store_true", help="skip the cases that passed before")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    chosen = [case for case in saved_cases(FILES) if re.search(arguments.pattern, name_of(case))]
    cases = [case for case in chosen if case.expected.exists()]
    print(f"{len(chosen)} cases, less {len(chosen) - len(cases)} that PyTorch or NumPy lacks")
    passed = bool(cases)
    with ExitStack() as stack:
        if "PADDOCK_SERVER" not in os.environ:
            os.environ["PADDOCK_SERVER"] = stack.enter_context(daemon(arguments.jobs))
        for mode in [arguments.only] if arguments.only else TRIALS:
            record = read_record(mode)
            settled = {name for name, outcome in record.items() if outcome.verdict in SETTLED}
            due = [case for case in cases if not (arguments.failed and name_of(case) in settled)]
            record |= try_all(TRIALS[mode], due, arguments.jobs)
            write_record(mode, record)
            passed &= passes(mode, {name: record[name] for name in map(name_of, cases)})
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
