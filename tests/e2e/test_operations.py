"""The daemon as its keeper meets it: crashes, drains, limits, settings, logs and backups."""

import json
import os
import resource
import shutil
import signal
import subprocess

import grpc
import pytest

from api import Api
from crashes import KILLS, Service, survive
from harness import MODEL, Daemon, children, finish, has_qemu, processes, start, wait_until
from http_api import Http
from programs import PADDOCK, PADDOCKD, TIMEOUT_S


def submit(api, action="COMPILE", **fields):
    spec = {"action": action, "model": api.upload("model.pt2", MODEL.read_bytes()), **fields}
    return api.call("SubmitJob", spec=spec)


@pytest.fixture
def refusal(tmp_path):
    """What paddockd says to bad arguments. If it took them, it would keep to its own places."""

    def run(*args):
        places = ("--listen", "127.0.0.1:0", "--http", "off", "--data", tmp_path / "home/data")
        with start("paddockd", *places, *args) as process:
            try:
                return finish(process, 2).stderr
            finally:
                process.kill()

    return run


def test_no_job_is_lost_or_finishes_twice_when_the_daemon_is_killed(tmp_path):
    with Service([tmp_path]) as service:
        survive(service, [lambda: service.kill_and_restart(0)] * KILLS)


def test_sigterm_lets_a_run_end_and_keeps_the_queue(tmp_path, frozen_qemu):
    with Daemon(tmp_path, "--run-time-limit", 2) as daemon, Api(daemon.address) as api:
        running = submit(api, "RUN")
        wait_until(lambda: has_qemu(daemon.process))
        waiting = submit(api, "RUN")
        daemon.process.terminate()
        finish(daemon.process, 0)
    with Daemon(tmp_path, "--workers", 0) as daemon, Api(daemon.address) as api:
        failure = api.call("GetJob", id=running.id).failure
        assert failure.kind == failure.LIMIT_EXCEEDED
        assert api.call("GetJob", id=waiting.id).state == waiting.WAITING_FOR_WORKER


def test_a_draining_daemon_is_alive_and_not_ready(tmp_path, frozen_qemu):
    serving, not_serving = b"\x08\x01", b"\x08\x02"
    with Daemon(tmp_path, "--drain-time", 600) as daemon, Api(daemon.address) as api:
        health, http = api.channel.unary_unary("/grpc.health.v1.Health/Check"), Http(daemon.http)
        submit(api, "RUN")
        wait_until(lambda: has_qemu(daemon.process))
        assert health(b"", timeout=TIMEOUT_S) == serving
        daemon.process.terminate()
        wait_until(lambda: http.get("/readyz").status == 503)
        assert health(b"", timeout=TIMEOUT_S) == not_serving
        assert http.get("/healthz").status == 200


def test_a_low_limit_on_open_files_is_raised(tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, hard))
    try:
        with Daemon(tmp_path, "--workers", 0) as daemon:
            raised, _ = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert raised == min(hard, 65536)


def test_a_local_worker_that_dies_is_noticed_at_once_with_its_signal(tmp_path, frozen_qemu):
    """The lease outlasts the test, so no attempt ends by expiring."""
    flags = ("--lease", 10 * TIMEOUT_S, "--attempts", 2)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        job = submit(api, "RUN")
        for attempt, blow in enumerate((signal.SIGKILL, signal.SIGABRT), 1):
            wait_until(lambda n=attempt: api.call("GetJob", id=job.id).attempts == n)
            (worker,) = children(daemon.process)
            os.kill(worker, blow)
        cause = api.finished(job.id).failure.cause
    assert cause == "attempt 2 failed on worker local: it was ended by signal 6 (Aborted)"
    assert "attempt 1 failed on worker local: it was ended by signal 9" in (
        (tmp_path / "paddockd.log").read_text()
    )


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m4"])
def test_a_run_is_the_same_under_a_limit_on_the_size_of_files(daemon, target):
    command = ["prlimit", f"--fsize={8 << 20}", PADDOCK, "run", MODEL, "--target", target, "--json"]
    limited = json.loads(subprocess.check_output(command, timeout=TIMEOUT_S))
    assert limited["output_check"]["passed"]
    assert limited["profile"] == daemon.report("run", MODEL, "--target", target)["profile"]


def test_a_file_over_that_limit_is_refused_by_name(tmp_path):
    with Daemon(tmp_path) as daemon, Api(daemon.address) as api:
        wait_until(api.devices)
        (worker,) = children(daemon.process)
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (4096, 4096))
        assert "raise the worker's `ulimit -f`" in api.finished(submit(api, "RUN").id).failure.cause
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
        with pytest.raises(grpc.RpcError, match="ulimit -f"):
            api.send("Upload", [{"chunk": bytes(1 << 20)}] * 3)


def test_a_model_that_the_disk_has_damaged_is_uploaded_again(tmp_path):
    with Daemon(tmp_path, "--workers", 0) as daemon, Api(daemon.address) as api:
        blob = api.upload("model.pt2", MODEL.read_bytes())["blob"]
        (tmp_path / "data/blobs" / blob.sha256).write_bytes(bytes(blob.size_bytes))
        command = ("compile", MODEL, "--project", "default")
        assert "is damaged" in daemon.paddock(*command, status=3).stderr
        daemon.paddock(*command)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM])
def test_arms_tools_die_with_the_daemon(tmp_path, monkeypatch, blow):
    """A copy of the program has no tools of its own, so it finds this Vela, which hangs."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (tmp_path / "share").symlink_to(PADDOCKD.parents[1] / "share")
    (programs / "vela").write_text("#!/bin/sh\nexec sleep 1000\n")
    (programs / "vela").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    flags = ["--listen", "127.0.0.1:0", "--http", "off", "--workers", "0", "--drain-time", "0.1"]
    command = [shutil.copy(PADDOCKD, programs), *flags, "--data", tmp_path / "data"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as daemon:
        try:
            with Api(daemon.stdout.readline().decode().split()[1]) as api:
                submit(api, options={"target": "ethos-u55-128"})
            wait_until(lambda: "sleep 1000 " in processes(daemon))
        finally:
            daemon.send_signal(blow)
    wait_until(lambda: not processes(daemon))


def test_a_full_queue_refuses_and_a_stalled_reader_holds_up_nobody(tmp_path):
    with Daemon(tmp_path, "--workers", 0, "--max-jobs", 1) as daemon, Api(daemon.address) as api:
        blob = api.upload("large", bytes(1 << 20))["blob"]
        stalled = [api.call("Download", sha256=blob.sha256) for _ in range(32)]
        with Api(daemon.address) as other:
            assert other.finished(submit(other).id).HasField("report")
            submit(other, "RUN")
            with pytest.raises(grpc.RpcError) as error:
                submit(other, "RUN")
        assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert all(stream.cancel() for stream in stalled)
        assert daemon.metrics()['paddock_jobs_refused_total{limit="queue"}'] == 1


def test_a_flag_wins_over_a_variable_and_that_over_the_file(tmp_path, monkeypatch, refusal):
    file = tmp_path / "paddockd.toml"
    file.write_bytes(b'\xef\xbb\xbf# Saved on Windows\r\nmax-upload = "file"\r\n')
    monkeypatch.setenv("PADDOCKD_CONFIG", str(file))
    assert "'file'" in refusal()
    monkeypatch.setenv("PADDOCKD_MAX_UPLOAD", "variable")
    assert "'variable'" in refusal()
    assert "'flag'" in refusal("--max-upload", "flag")

    file.write_text("wrokers = 2\n")
    assert "wrokers" in refusal()
    assert "absent.toml" in refusal("--config", tmp_path / "absent.toml")
    finish(start("paddock", "compile", MODEL), 0)  # Its private daemon heeds none of this.


def test_each_line_of_a_json_log_is_an_object_and_names_its_job(tmp_path):
    with Daemon(tmp_path, "--log-format", "json") as daemon:
        model = shutil.copy(MODEL, tmp_path / 'a "name".pt2')
        job_id = daemon.report("run", model)["job_id"]
    lines = [json.loads(line) for line in (tmp_path / "paddockd.log").read_text().splitlines()]
    story = {(line["program"], line["message"]) for line in lines if line.get("job") == job_id}
    assert story == {
        ("paddockd", 'submitted, a "name".pt2'),
        ("paddock-worker", "done"),
        ("paddockd", "succeeded"),
    }


def test_a_backup_of_a_running_daemon_restores(tmp_path, refusal):
    backup, home = tmp_path / "backup", tmp_path / "home"
    with Daemon(tmp_path) as daemon:
        report = daemon.report("run", MODEL)
        done = finish(start("paddockd", "backup", backup, "--data", tmp_path / "data"), 0)
    assert done.stdout.startswith("copied 1 job and ")
    assert "not a data folder" in refusal("restore", tmp_path / "typo")

    finish(start("paddockd", "restore", backup, "--data", home / "data"), 0)
    with Daemon(home) as daemon, Api(daemon.address) as api:
        assert api.call("GetJob", id=report["job_id"]).HasField("report")
        assert daemon.report("run", MODEL, "--out", tmp_path / "out")["cached"]


def test_retention_deletes_all_but_the_baseline(tmp_path):
    with Daemon(tmp_path, "--workers", 0) as daemon, Api(daemon.address) as api:
        ids = [api.finished(submit(api).id).id for _ in range(3)]
        unused = tmp_path / "data/blobs" / api.upload("unused", b"unused")["blob"].sha256
    with Daemon(tmp_path, "--retention", 1e-6) as daemon, Api(daemon.address) as api:
        wait_until(lambda: not unused.exists())
        (baseline,) = api.call("ListJobs").jobs
        assert baseline.id == ids[-1]
        assert next(api.call("Download", sha256=baseline.artifacts[0].blob.sha256)).chunk
