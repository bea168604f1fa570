"""How the daemon bears cached jobs, large uploads and long lives.

It has a durable data folder under TMPDIR, so the figures include waiting for that disk.
"""

from __future__ import annotations

import itertools
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from api import Api
from programs import PADDOCKD, ROOT
from tables import heading, median_ms, row

CLIENTS = 64
LIFE_JOBS = 10_000
UPLOAD_MB = 500


@dataclass(frozen=True)
class Daemon:
    pid: int
    address: str
    api: Api

    def megabytes(self, figure: str) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{figure}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serve(data: Path) -> Iterator[Daemon]:
    command = [str(PADDOCKD), "--listen", "127.0.0.1:0", "--http", "off", "--data", str(data)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        try:
            address = process.stdout.readline().decode().split()[1]
            with Api(address) as api:
                yield Daemon(process.pid, address, api)
        finally:
            process.terminate()


def at_most(name: str, figure: float, limit: float, unit: str) -> bool:
    return row(name, f"{figure:.1f} {unit}", f"{limit} {unit}", holds=figure < limit)


def upload(daemon: Daemon) -> Iterator[bool]:
    before = daemon.megabytes("VmHWM")
    blob = daemon.api.send("Upload", itertools.repeat({"chunk": bytes(10**6)}, UPLOAD_MB))
    assert blob.size_bytes == UPLOAD_MB * 10**6
    yield at_most(
        f"growth in a {UPLOAD_MB} MB upload", daemon.megabytes("VmHWM") - before, 50, "MB"
    )


def cached_jobs(daemon: Daemon) -> Iterator[bool]:
    blob = daemon.api.call("Upload", chunk=(ROOT / "examples/dial_tones/model.pt2").read_bytes())
    # As plain values, since each client has message classes of its own.
    model = {"name": "model.pt2", "blob": {"sha256": blob.sha256, "size_bytes": blob.size_bytes}}
    spec = {"action": "RUN", "model": model}
    daemon.api.finished(daemon.api.call("SubmitJob", spec=spec).id)
    requests = itertools.count()

    def submit(api: Api, jobs: int = 1) -> None:
        for _ in range(jobs):
            assert api.call("SubmitJob", spec=spec, request_id=str(next(requests))).report.cached

    yield at_most("a cached job's report", median_ms(partial(submit, daemon.api), 200), 10, "ms")

    with ExitStack() as stack, ThreadPoolExecutor(CLIENTS) as threads:
        clients = [stack.enter_context(Api(daemon.address)) for _ in range(CLIENTS)]

        def jobs_a_second(jobs: int) -> float:
            each = -(-jobs // CLIENTS)
            start = time.perf_counter()
            list(threads.map(partial(submit, jobs=each), clients))
            return each * CLIENTS / (time.perf_counter() - start)

        jobs_a_second(2000)  # Threads and caches reach their full size.
        before = daemon.megabytes("VmRSS")
        rate = jobs_a_second(LIFE_JOBS)
        growth = daemon.megabytes("VmRSS") - before
    yield row(f"cached submits, {CLIENTS} clients", f"{rate:.0f}/s", "500/s", holds=rate >= 500)
    yield at_most(f"growth over {LIFE_JOBS:,} jobs", growth, 10, "MB")


def main() -> int:
    heading("The daemon", "measured", "limit")
    with tempfile.TemporaryDirectory() as scratch, serve(Path(scratch)) as daemon:
        verdicts = [*upload(daemon), *cached_jobs(daemon)]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
