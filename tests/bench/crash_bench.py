"""Two daemons and four workers on PostgreSQL and S3 finish 2,000 jobs while they are killed.

It fails if a job is lost, finishes twice, or has other outputs than its like.
"""

from __future__ import annotations

import collections
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from crashes import Service, survive
from harness import start
from postgres import free_ports, running_postgres
from s3 import running_s3
from tables import heading, row

JOBS = 2000
KILLS = 20
DAEMONS = 2
WORKERS = 4


class Workers:
    """Each has a daemon of its own to go back to."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.processes = [self.hire(index) for index in range(WORKERS)]

    def hire(self, index: int) -> subprocess.Popen[str]:
        server = self.service.daemons[index % DAEMONS].address
        return start("paddock-worker", "--server", server, stderr=subprocess.DEVNULL)

    def kill(self, index: int) -> None:
        self.processes[index].kill()
        self.processes[index].communicate()

    def kill_and_restart(self, index: int) -> None:
        self.kill(index)
        self.processes[index] = self.hire(index)


def main() -> int:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(running_postgres()).url()
        endpoint = stack.enter_context(running_s3(folder))
        storage = ("--database", database, "--blobs", "s3://paddock", "--s3-endpoint", endpoint)
        homes = [Path(tempfile.mkdtemp(dir=folder)) for _ in range(DAEMONS)]
        flags = (*storage, "--workers", 0, "--worker-wait", 60)
        service = stack.enter_context(Service(homes, *flags, ports=free_ports(DAEMONS)))
        workers = Workers(service)
        for index in range(WORKERS):
            stack.callback(workers.kill, index)

        blows = []
        for turn in range(KILLS // 2):
            blows.append(partial(service.kill_and_restart, turn % DAEMONS))
            blows.append(partial(workers.kill_and_restart, turn % WORKERS))
        began = time.monotonic()
        survive(service, blows, JOBS)
        seconds = time.monotonic() - began
        attempts = collections.Counter(job.attempts for job in service.all_jobs())

    heading(f"{JOBS:,} jobs through {KILLS} kills", "measured")
    row("finished once, and rightly", f"{attempts.total():,}")
    row("runs that were tried again", str(sum(n for tries, n in attempts.items() if tries > 1)))
    row("time", f"{seconds:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
