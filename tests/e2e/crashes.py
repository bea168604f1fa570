"""Clients that go on submitting and watching while their daemons are killed.

PADDOCK_CRASH_JOBS sets how many jobs they submit. There is a kill for every 50, and at least 3.
"""

import collections
import functools
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from api import Api
from harness import INPUTS, MODEL, Daemon, finish, processes, wait_until
from programs import TIMEOUT_S

JOBS = int(os.environ.get("PADDOCK_CRASH_JOBS", 36))
KILLS = max(3, JOBS // 50)
CLIENTS = 12
# gRPC gives the last two for a connection that breaks at an awkward moment.
PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)


class Service:
    """One daemon for each folder, and on each of any `ports`. Each call goes to any of them."""

    def __init__(self, folders, *flags, ports=None):
        self.folders = folders
        self.flags = ("--log-format", "json", *flags)
        self.ports = ports or [0] * len(folders)
        self.daemons = [self.start(index) for index in range(len(folders))]
        self.connect = functools.cache(Api)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for daemon in self.daemons:
            daemon.__exit__(*error)

    def start(self, index):
        return Daemon(self.folders[index], *self.flags, listen=f"127.0.0.1:{self.ports[index]}")

    def kill_and_restart(self, index):
        victim = self.daemons[index].process
        victim.kill()
        finish(victim, -9)
        wait_until(lambda: not processes(victim))
        self.daemons[index] = self.start(index)

    def persist(self, action):
        deadline = time.monotonic() + TIMEOUT_S
        while True:
            try:
                return action(self.connect(random.choice(self.daemons).address))
            except grpc.RpcError as error:
                if error.code() not in PASSING or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def call(self, method, **fields):
        return self.persist(lambda api: api.call(method, **fields))

    def upload(self, path):
        """As plain values, since each connection has message classes of its own."""
        blob = self.call("Upload", chunk=path.read_bytes())
        return {"name": path.name, "blob": {"sha256": blob.sha256, "size_bytes": blob.size_bytes}}

    def watch(self, job):
        seen = [job]

        def resume(api):
            for news in api.call("WatchJob", id=job.id, after_revision=seen[-1].revision):
                seen.append(news)

        self.persist(resume)
        return seen[-1]

    def all_jobs(self):
        page = self.call("ListJobs", page_size=1000)
        yield from page.jobs
        while page.next_page_token:
            page = self.call("ListJobs", page_size=1000, page_token=page.next_page_token)
            yield from page.jobs

    def log(self):
        for folder in self.folders:
            lines = (folder / "paddockd.log").read_text().splitlines()
            yield from (json.loads(line) for line in lines if line.startswith("{"))


def survive(service, blows, jobs=JOBS):
    """Deals the blows evenly over the jobs, and checks that each job ends once, and rightly."""
    model, inputs = service.upload(MODEL), service.upload(INPUTS)
    kinds = [
        {"action": "RUN", "model": model, "no_cache": True},
        {"action": "COMPILE", "model": model, "no_cache": True},
        {"action": "RUN", "model": model, "inputs": inputs},
    ]
    ended = {}

    def see_through(n):
        request = {"spec": kinds[n % len(kinds)], "request_id": f"request {n}"}
        job = service.call("SubmitJob", **request)
        ended[n] = service.watch(job)
        assert service.call("SubmitJob", **request).id == job.id

    with ThreadPoolExecutor(CLIENTS) as clients:
        tasks = [clients.submit(see_through, n) for n in range(jobs)]
        for dealt, blow in enumerate(blows):
            due = (dealt + 0.5) * jobs / (len(blows) + 1)
            wait_until(lambda due=due: sum(task.done() for task in tasks) >= due)
            time.sleep(random.uniform(0, 0.05))
            blow()
        for task in tasks:
            task.result()

    assert sorted(job.id for job in service.all_jobs()) == sorted(job.id for job in ended.values())
    files = collections.defaultdict(set)
    for n, job in ended.items():
        assert job.state == job.SUCCEEDED, job.failure
        assert service.call("GetJob", id=job.id).SerializeToString() == job.SerializeToString()
        made = [file for file in job.artifacts if file.name in ("model.pte", "outputs.npz")]
        files[n % len(kinds)].add(tuple(file.blob.sha256 for file in made))
    assert [len(variants) for variants in files.values()] == [1] * len(kinds)
    endings = [line["job"] for line in service.log() if line["message"] == "succeeded"]
    assert len(endings) == len(set(endings)) > jobs / 2
