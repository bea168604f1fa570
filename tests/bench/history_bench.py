"""How quickly a daemon with 100,000 stored jobs answers, on SQLite and on PostgreSQL."""

from __future__ import annotations

import sqlite3
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from api import Api
from harness import MODEL, Daemon
from postgres import running_postgres
from tables import heading, median_ms, row

STORED_JOBS = 100_000
LIMITS_MS = (50, 100)  # On SQLite, and on PostgreSQL.
REPEATS = 9
ANCESTORS = 1000

# Copies of the first job, as CI would leave them: each commit has a job for each of 10 models.
# One project has four fifths of them, half are on main, and one in a thousand is cancelled.
FILL = f"""
INSERT INTO jobs
  WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < {STORED_JOBS})
  SELECT n, 'f' || (1000000000000 + n * CAST(7919 AS BIGINT) % 999983),
         CASE WHEN n / 20 % 5 = 0 THEN 'project-' || (n / 100 % 20) ELSE project END,
         CASE WHEN n % 10 = 0 THEN model_name ELSE 'keyword-spotter-' || (n % 10) END, target,
         CASE WHEN n / 10 % 2 = 0 THEN 'main' ELSE 'feature/change-' || (n / 100) END,
         'commit-' || (1000000 + n / 10), action, CASE WHEN n % 1000 = 7 THEN 8 ELSE state END,
         0, '', '', created, finished, commit_time, n - n % 10
  FROM copies, jobs WHERE sequence = 1;
INSERT INTO job_bodies SELECT jobs.sequence, job, work FROM jobs, job_bodies
  WHERE jobs.sequence > 1 AND job_bodies.sequence = 1;
INSERT INTO reports SELECT jobs.sequence, report FROM jobs, reports
  WHERE jobs.sequence > 1 AND reports.sequence = 1;
INSERT INTO series SELECT project, model_name, target, branch, MAX(finished) FROM jobs
  WHERE sequence > 1 GROUP BY project, model_name, target, branch ON CONFLICT DO NOTHING;
UPDATE counters SET value = {STORED_JOBS} WHERE name = 'jobs';
"""
SERIES = {"project": "default", "model_name": "model", "target": "cortex-m55", "branch": "main"}
LISTS: dict[str, dict[str, object]] = {
    "the job list": {},
    "those in a rare state": {"state": "CANCELLED"},
    "those of a rare branch": {"project": "default", "branch": "feature/change-7"},
    "a search that finds many": {"search": "spotter"},
    "a search that finds nothing": {"search": "zz"},
    "the same in a project": {"project": "default", "search": "zz"},
    "a search for three words": {"search": "spotter m55 change-77"},
    "a trend of 200 jobs": {**SERIES, "page_size": 200},
}


def spec_of(api: Api, **fields: object) -> dict[str, object]:
    return {"action": "COMPILE", "model": api.upload("model.pt2", MODEL.read_bytes()), **fields}


def calls(api: Api) -> Iterator[tuple[str, Callable[[], Any]]]:
    for name, fields in LISTS.items():
        yield name, partial(api.call, "ListJobs", **fields)
    yield "the list of trends", partial(api.call, "ListSeries")

    # The cache answers these jobs, so that a submit is little more than its baseline's lookup.
    spec = spec_of(api, source={"branch": "topic"}, baseline={"branch": "main"})

    def look_up(ancestors: list[str]) -> None:
        job = api.call("SubmitJob", spec=spec, lineage={"ancestors": ancestors})
        assert job.report.cached and job.state == job.SUCCEEDED, job.failure

    unknown = [f"{n:040x}" for n in range(1, ANCESTORS)]
    yield "a baseline at the parent commit", partial(look_up, ["commit-1005002", *unknown])
    yield f"one {ANCESTORS:,} commits back", partial(look_up, [*unknown, "commit-1005002"])


def measure(fill: Callable[[Path], object], *flags: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Daemon(folder, "--workers", 0, *flags) as daemon, Api(daemon.address) as api:
            api.finished(api.call("SubmitJob", spec=spec_of(api)).id)
            fill(folder)
            return {name: median_ms(call, REPEATS) for name, call in calls(api)}


def fill_sqlite(folder: Path) -> None:
    with closing(sqlite3.connect(folder / "data/paddock.db")) as database:
        database.executescript(f"BEGIN IMMEDIATE; {FILL} COMMIT; PRAGMA wal_checkpoint(TRUNCATE);")


def main() -> int:
    on_sqlite = measure(fill_sqlite)
    with running_postgres() as server:

        def fill_postgres(_: Path) -> None:
            server.sql(FILL)
            server.sql("VACUUM ANALYZE")  # As autovacuum soon would.

        on_postgres = measure(fill_postgres, "--database", server.url())
    heading(f"Of {STORED_JOBS:,} jobs, the median for", "SQLite", "PostgreSQL", "limits")
    verdicts = []
    for name in on_sqlite:
        times = on_sqlite[name], on_postgres[name]
        figures = [f"{time:.1f} ms" for time in times]
        holds = all(time < limit for time, limit in zip(times, LIMITS_MS, strict=True))
        verdicts.append(row(name, *figures, "{}, {} ms".format(*LIMITS_MS), holds=holds))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
