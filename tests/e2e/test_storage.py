"""What a daemon stores: quotas, large files, backups, and the data folders of earlier releases."""

import itertools
import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from api import Api
from harness import INPUTS, MODEL, Daemon, finish, start, wait_until
from http_api import Http
from stored_service import RELEASES, cut_to, unpack_release, whole_jobs


def age_files(folder, hours):
    with closing(sqlite3.connect(folder / "data/paddock.db")) as database, database:
        database.execute("UPDATE holdings SET last_used = last_used - ?", [hours * 3600 * 10**6])


def test_a_quota_refuses_clearly_and_an_admin_makes_room(tmp_path):
    def compile_in(project, *flags, status=0):
        return daemon.paddock("compile", MODEL, "--project", project, *flags, status=status)

    with Daemon(tmp_path, "--workers", 0, "--project-quota", "1KiB") as daemon:
        refusal = compile_in("kws", status=3).stderr
        assert "'kws' stores 0 bytes and has a quota of 1,024" in refusal
        assert "no limit" in daemon.paddock("project", "quota", "kws", 0).stdout
        compile_in("kws", "--dump-ir")
        compile_in("kws")
        compile_in("other", status=3)

        stored = int(daemon.report("project", "list")["stored_bytes"])
        daemon.paddock("project", "quota", "kws", stored)
        assert "100" in daemon.paddock("project", "list").stdout
        assert "paddock project prune" in compile_in("kws", "--no-cache", status=3).stderr
        age_files(tmp_path, hours=1)
        assert "--keep-days" in daemon.paddock("project", "prune", "kws", status=2).stderr
        assert (
            "Deleted 0 jobs" in daemon.paddock("project", "prune", "kws", "--keep-days", 1).stdout
        )
        assert (
            "Deleted 1 job." in daemon.paddock("project", "prune", "kws", "--keep-days", 0).stdout
        )
        compile_in("kws", "--no-cache")
        assert daemon.report("project", "quota", "kws", "default")["quota_bytes"] == "1024"


def test_a_file_that_no_job_names_is_collected_even_if_jobs_are_kept(tmp_path):
    with Daemon(tmp_path, "--workers", 0) as daemon, Api(daemon.address) as api:
        daemon.paddock("compile", MODEL)
        unused = tmp_path / "data/blobs" / api.upload("unused", b"unused")["blob"].sha256
    age_files(tmp_path, hours=25)
    with Daemon(tmp_path, "--workers", 0, "--retention", 0) as daemon:
        wait_until(lambda: not unused.exists())
        assert len(whole_jobs(Http(daemon.http))) == 1


def test_a_file_over_the_limit_is_refused_before_it_is_read(tmp_path, client):
    """To read this one would outlast the test's time limit."""
    huge = tmp_path / "huge.npz"
    with huge.open("wb") as file:
        file.truncate(1 << 40)
    with Daemon(tmp_path, "--workers", 0) as daemon:
        for files in ([huge], [MODEL, "--input", huge]):
            refusal = daemon.paddock("run", *files, status=2).stderr
            assert "huge.npz" in refusal and "--max-upload of 2,147,483,648" in refusal
        with client.Client(daemon.address) as python, pytest.raises(Exception, match="max-upload"):
            python.run(MODEL, baseline=huge.rename(tmp_path / "huge.json"))


@pytest.mark.parametrize(("size", "limit"), [(3 << 20, "--max-upload"), (3 << 19, "quota")])
def test_an_upload_that_states_its_size_is_refused_at_once(tmp_path, size, limit):
    flags = ("--workers", 0, "--max-upload", "2MiB", "--project-quota", "1MiB")
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address) as api:
        with pytest.raises(grpc.RpcError, match=limit) as error:
            api.call("Upload", size_bytes=size)
        assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        reply = Http(daemon.http).send("POST", "/api/v1/blobs", Content_Length=str(size))
        assert reply.status == 429 and limit in reply.json["message"]


def test_a_backup_of_a_busy_daemon_restores_every_job(tmp_path):
    backup, home = tmp_path / "backup", tmp_path / "home"
    with Daemon(tmp_path) as daemon, Api(daemon.address) as api, ThreadPoolExecutor() as threads:
        daemon.paddock("run", MODEL, "--input", INPUTS)
        daemon.paddock("compile", INPUTS, status=2)
        api.call("SetQuota", project="default", quota_bytes=10**9)
        before = whole_jobs(Http(daemon.http))
        model, enough = api.upload("model.pt2", MODEL.read_bytes()), threading.Event()

        def keep_submitting():
            for n in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
                spec = {"action": "RUN", "model": model, "no_cache": n % 2 == 0}
                api.finished(api.call("SubmitJob", spec=spec).id)

        busy = threads.submit(keep_submitting)
        try:
            wait_until(lambda: len(api.call("ListJobs").jobs) > len(before) + 2)
            done = finish(start("paddockd", "backup", backup, "--data", tmp_path / "data"), 0)
        finally:
            enough.set()
        busy.result()
        originals = whole_jobs(Http(daemon.http))

    finish(start("paddockd", "restore", backup, "--data", home / "data"), 0)
    with Daemon(home, "--workers", 0, "--worker-wait", 600) as daemon, Api(daemon.address) as api:
        restored = whole_jobs(Http(daemon.http))
        assert done.stdout.startswith(f"copied {len(restored)} jobs and ")
        assert before.keys() < restored.keys()
        unfinished = [key for key, job in restored.items() if job != originals[key]]
        assert len(unfinished) <= 1 and not before.keys() & unfinished
        assert api.call("ListProjects").projects[0].quota_bytes == 10**9
    with Daemon(home) as daemon, Api(daemon.address) as api:
        assert all(not api.finished(key).HasField("failure") for key in unfinished)
        assert daemon.report("run", MODEL, "--input", INPUTS)["cached"]


def contents_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("archive", RELEASES, ids=lambda path: path.name)
def test_backup_and_restore_leave_a_releases_folder_as_it_is(tmp_path, archive):
    told = unpack_release(archive, tmp_path)
    old, home = tmp_path / "data", tmp_path / "home"
    shutil.rmtree(old / "blobs/drafts", ignore_errors=True)
    for path in (old / "paddock.db", old):
        path.chmod(0o500)
    before = contents_of(old)
    refusal = finish(start("paddockd", "backup", tmp_path / "backup", "--data", old), 2).stderr
    assert "the version that wrote it" in refusal and not list(tmp_path.glob("backup*"))
    assert "itself" in finish(start("paddockd", "restore", old, "--data", old), 2).stderr
    finish(start("paddockd", "restore", old, "--data", home / "data"), 0)
    assert contents_of(old) == before
    with Daemon(home, "--workers", 0, "--retention", 0) as daemon:
        assert list(whole_jobs(Http(daemon.http))) == [job["id"] for job in told["jobs"]]


def test_a_backup_that_lacks_a_jobs_file_fails_and_keeps_the_rest(tmp_path):
    with Daemon(tmp_path, "--workers", 0) as daemon, Api(daemon.address) as api:
        daemon.paddock("compile", MODEL)
        for status, contents in enumerate([b"of no job", MODEL.read_bytes()]):
            (tmp_path / "data/blobs" / api.upload("lost", contents)["blob"].sha256).unlink()
            command = ("backup", tmp_path / str(status), "--data", tmp_path / "data")
            assert finish(start("paddockd", *command), status).stdout.startswith("copied 1 job ")
    assert (tmp_path / "1/paddock.db").exists()


def test_the_python_client_learns_of_a_higher_upload_limit(tmp_path, client):
    with Daemon(tmp_path, "--workers", 0, "--max-upload", 100) as daemon:
        python = client.Client(daemon.address)
        with pytest.raises(Exception, match="max-upload of 100"):
            python.compile(MODEL)
    with Daemon(tmp_path, "--workers", 0, listen=daemon.address), python:
        python.compile(MODEL)


@pytest.mark.parametrize("archive", RELEASES, ids=lambda path: path.name)
def test_a_releases_data_folder_opens_whole(tmp_path, archive):
    told = unpack_release(archive, tmp_path)
    admin = (tmp_path / "admin").read_text()
    sizes = sum(path.stat().st_size for path in (tmp_path / "data/blobs").glob("?" * 64))
    flags = ("--admin-token-file", tmp_path / "admin", "--retention", 0)
    with Daemon(tmp_path, *flags) as daemon, Api(daemon.address, admin) as api:
        waiting, *finished = told["jobs"]
        assert waiting["state"] == "WAITING_FOR_WORKER"
        assert api.finished(waiting["id"]).report.output_check.passed
        jobs = whole_jobs(Http(daemon.http, admin))
        assert list(jobs) == [job["id"] for job in told["jobs"]]
        assert cut_to([jobs[job["id"]] for job in finished], finished) == finished

        tokens = Http(daemon.http, admin).call("ListTokens").json["tokens"]
        assert cut_to(tokens, told["tokens"]) == told["tokens"]
        valid, revoked = (Http(daemon.http, secret) for secret in told["secrets"].values())
        assert (valid.call("ListJobs").status, revoked.call("ListJobs").status) == (200, 401)
        assert api.call("ListProjects").projects[0].stored_bytes > sizes / 2

        newest = next(job for job in finished if job["spec"].get("source", {}).get("commit"))
        spec = {**newest["spec"], "source": {"branch": "new"}, "baseline": {"branch": "main"}}
        job = api.finished(valid.call("SubmitJob", spec=spec).json["id"])
        assert newest["id"] in json.dumps(
            valid.call("GetJob", id=job.id).json["report"]["baseline"]
        )
