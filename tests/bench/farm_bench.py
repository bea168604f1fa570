"""How soon an idle worker starts a run that has joined the queue."""

from __future__ import annotations

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from api import Api
from programs import PADDOCKD, ROOT

RUNS = 15
LIMIT_MS = 20
QEMU = "qemu-system-arm"


def stamping_path(scratch: Path) -> str:
    """A PATH on which QEMU first writes the time to its log. The shell's own start counts."""
    real = shlex.quote(shutil.which(QEMU) or QEMU)
    wrapper = scratch / QEMU
    wrapper.write_text(f'#!/bin/sh\ndate +%s%N >&2\nexec {real} "$@"\n')
    wrapper.chmod(0o755)
    return f"{scratch}{os.pathsep}{os.environ['PATH']}"


def delays_ms(api: Api) -> Iterator[float]:
    model = api.upload("model.pt2", (ROOT / "examples/dial_tones/model.pt2").read_bytes())
    spec = {"action": "RUN", "model": model, "no_cache": True}
    for _ in range(1 + RUNS):
        job = api.finished(api.call("SubmitJob", spec=spec).id)
        if job.HasField("failure"):
            sys.exit(job.failure.cause)
        before_s = sum(s.seconds for s in job.report.stages if s.name in ("queue", "compile"))
        log = next(file.blob for file in job.artifacts if file.name == "target.log")
        yield (
            int(next(api.call("Download", sha256=log.sha256)).chunk) - job.created.ToNanoseconds()
        ) / 1e6 - before_s * 1e3


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--listen", "127.0.0.1:0", "--http", "off", "--data", f"{scratch}/data"]
        with subprocess.Popen(
            [str(PADDOCKD), *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PATH": stamping_path(Path(scratch))},
        ) as daemon:
            assert daemon.stdout
            try:
                with Api(daemon.stdout.readline().decode().split()[1]) as api:
                    # The first run waits for the worker to start.
                    delays = list(delays_ms(api))[1:]
            finally:
                daemon.terminate()
    median = statistics.median(delays)
    verdict = "" if median <= LIMIT_MS else "  OVER THE LIMIT"
    print(f"\nFrom the queue to QEMU's start, over {RUNS} runs; the limit is {LIMIT_MS} ms")
    print(f"  least {min(delays):.1f} ms, median {median:.1f}, most {max(delays):.1f}{verdict}")
    return int(median > LIMIT_MS)


if __name__ == "__main__":
    sys.exit(main())
