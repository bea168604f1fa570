"""Workers that come and go, and simulators that die, with the real programs."""

import contextlib
import io
import json
import os
import random
import signal
import subprocess
import time

import numpy as np
import pytest

from api import Api
from harness import INPUTS, MODEL, Daemon, children, finish, has_qemu, processes, start, wait_until

JOBS = 200
WORKERS = 4
LEASE_S = 1.5


@pytest.fixture
def hire():
    """Starts workers, none of which outlives the test."""
    workers = []

    def hire_one(daemon, *flags):
        worker = ("paddock-worker", "--server", daemon.address, *flags)
        workers.append(start(*worker, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        return workers[-1]

    yield hire_one
    for worker in workers:
        worker.kill()
        worker.wait()
    wait_until(lambda: not any(map(processes, workers)))


def submit_run(api, **fields):
    spec = {"action": "RUN", "model": api.upload("model.pt2", MODEL.read_bytes()), **fields}
    return api.call("SubmitJob", spec=spec).id


def named(message, field):
    """The name of an enum field's value."""
    values = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return values[getattr(message, field)].name


def outputs_of(job):
    assert named(job, "state") == "SUCCEEDED", job.failure
    return next(file.blob.sha256 for file in job.artifacts if file.name == "outputs.npz")


def test_labels_choose_among_the_devices_of_a_worker_file(tmp_path, hire):
    devices = [{"driver": "qemu", "name": name, "labels": [name]} for name in ("east", "west")]
    (tmp_path / "worker.json").write_text(json.dumps({"name": "rack", "devices": devices}))
    with (
        Daemon(tmp_path, "--workers", 0, "--worker-wait", 0.1) as daemon,
        Api(daemon.address) as api,
    ):
        hire(daemon, "--file", tmp_path / "worker.json")
        wait_until(lambda: [named(d, "health") for d in api.devices()] == ["READY", "READY"])
        for label in ("west", "east"):
            job = api.finished(submit_run(api, run={"labels": [label]}, no_cache=True))
            assert (job.report.execution.worker, job.report.execution.device) == ("rack", label)
        job = api.finished(submit_run(api, run={"labels": ["board"]}))
        assert job.failure.cause == "no connected worker runs cortex-m55 with the label board"


def test_sigterm_drains_a_worker_and_a_second_one_stops_it(tmp_path, hire, frozen_qemu):
    with Daemon(tmp_path, "--workers", 0, "--lease", LEASE_S) as daemon, Api(daemon.address) as api:
        worker = hire(daemon, "--trusted")
        job_id = submit_run(api)
        wait_until(lambda: has_qemu(worker))
        worker.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            worker.wait(timeout=LEASE_S * 1.5)
        assert named(api.call("GetJob", id=job_id), "state") == "RUNNING"
        worker.terminate()
        finish(worker, 0)
        assert named(api.call("GetJob", id=job_id), "state") == "WAITING_FOR_WORKER"
        assert not processes(worker)


def test_the_time_limit_stops_the_simulator(tmp_path, hire, frozen_qemu):
    flags = ("--workers", 0, "--run-time-limit", 0.3)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        worker = hire(daemon, "--trusted")
        assert named(api.finished(submit_run(api)).failure, "kind") == "LIMIT_EXCEEDED"
        assert not has_qemu(worker)


def test_a_device_that_cannot_give_the_known_answer_gets_no_job(tmp_path, hire, frozen_qemu):
    flags = ("--workers", 0, "--run-time-limit", 0.3, "--worker-wait", 0.1)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        hire(daemon)
        wait_until(lambda: [named(d, "health") for d in api.devices()] == ["OUT_OF_SERVICE"])
        job = api.finished(submit_run(api))
        assert "out of service" in job.failure.cause
        assert job.attempts == 0


class Saboteur:
    """Kills and pauses the workers that it hires, and their simulators."""

    def __init__(self, hire_one):
        self.hire = hire_one
        self.workers = [hire_one() for _ in range(WORKERS)]
        self.random = random.Random(1)
        self.paused = {}

    def strike(self):
        index = self.random.randrange(WORKERS)
        worker = self.workers[index]
        victims = self.random.choice([[worker.pid], children(worker)])
        blow = self.random.choice([signal.SIGKILL, signal.SIGSTOP])
        for pid in victims:
            with contextlib.suppress(ProcessLookupError):
                handle = os.pidfd_open(pid)  # The pid may be another's by the time it resumes.
                signal.pidfd_send_signal(handle, blow)
                self.paused[handle] = time.monotonic() + self.random.uniform(0, 2 * LEASE_S)
        if victims == [worker.pid] and blow == signal.SIGKILL:
            worker.wait()
        for index, worker in enumerate(self.workers):
            if worker.poll() is not None:
                self.workers[index] = self.hire()

    def resume(self, until):
        for handle in [handle for handle, due in self.paused.items() if due <= until]:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, signal.SIGCONT)
            os.close(handle)
            del self.paused[handle]


def distinct_inputs(api, count):
    with np.load(INPUTS) as file:
        example = file["input_0"]
    for seed in range(count):
        buffer = io.BytesIO()
        noise = np.random.default_rng(seed).normal(example.mean(), example.std(), example.shape)
        np.savez(buffer, input_0=noise.astype(np.float32)[:1])
        yield api.upload("inputs.npz", buffer.getvalue())


def test_every_job_gets_one_right_result_amid_kills_and_pauses(tmp_path, hire):
    flags = ("--workers", 0, "--lease", LEASE_S, "--attempts", 100, "--worker-wait", 600)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        saboteur = Saboteur(lambda: hire(daemon))
        inputs = list(distinct_inputs(api, 4))
        answers = [outputs_of(api.finished(submit_run(api, inputs=file))) for file in inputs]
        assert len(set(answers)) == len(inputs)

        ids = [submit_run(api, inputs=inputs[n % 4], no_cache=True) for n in range(JOBS)]
        while any(api.call("ListJobs", state=s).jobs for s in ("QUEUED", "WAITING_FOR_WORKER")):
            saboteur.strike()
            saboteur.resume(time.monotonic())
            time.sleep(0.4)
        saboteur.resume(float("inf"))

        jobs = [api.finished(job_id) for job_id in ids]
        assert [outputs_of(job) for job in jobs] == [answers[n % 4] for n in range(JOBS)]
        assert any(job.attempts > 1 for job in jobs)
        finished = {name: n for name, n in daemon.metrics().items() if "finished_total" in name}
        expected = {"succeeded": JOBS + len(inputs), "failed": 0, "cancelled": 0}
        assert finished == {
            f'paddock_jobs_finished_total{{state="{state}"}}': n for state, n in expected.items()
        }
    wait_until(lambda: not processes(daemon.process))
