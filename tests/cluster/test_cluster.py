"""Several daemons on PostgreSQL and S3."""

import os
import re
import subprocess

import grpc
import pytest

from api import Api
from crashes import KILLS, Service, survive
from harness import MODEL, Daemon, finish, start, wait_until
from programs import PADDOCK, ROOT


@pytest.fixture
def homes(tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        folder.mkdir()
    return folders


def test_the_store_and_the_queue_pass_their_own_suite(postgres, s3):
    program = os.environ.get("PADDOCK_SERVICE_TEST", PADDOCK.parents[1] / "testbin/service_test")
    servers = {"PADDOCK_TEST_POSTGRES": postgres.url(), "PADDOCK_TEST_S3": s3}
    command = [program, "--gtest_brief=1", "--gtest_filter=-PoolTest.*:Child.*"]
    subprocess.run(command, env=os.environ | servers, cwd=ROOT, check=True)


def test_no_job_is_lost_or_finishes_twice_when_daemons_and_database_die(homes, shared, postgres):
    # A daemon's own worker dies with it, which costs each of its runs an attempt.
    with Service(homes, *shared, "--lease", 3, "--attempts", 20, "--worker-wait", 60) as service:
        blows = [lambda n=n: service.kill_and_restart(n % 2) for n in range(KILLS)]
        blows.insert(KILLS // 2, lambda: postgres.control("restart"))
        survive(service, blows)


def test_a_job_runs_on_another_daemons_worker(homes, shared):
    with Daemon(homes[0], *shared, "--workers", 0) as front, Daemon(homes[1], *shared) as back:
        first = front.report("run", MODEL, "--out", homes[0] / "out")
        assert first["execution"]["driver"] == "qemu"
        assert back.report("run", MODEL)["cached"]


def test_a_token_holds_and_is_revoked_on_every_daemon(tmp_path, homes, shared):
    flags = (*shared, "--workers", 0, "--admin-token-file", tmp_path / "admin")
    with (
        Daemon(homes[0], *flags) as first,
        Daemon(homes[1], *flags) as second,
        Api(first.address, (tmp_path / "admin").read_text().strip()) as admin,
    ):
        token = {"name": "CI", "role": "SUBMITTER", "projects": ["ours"]}
        made = admin.call("CreateToken", token=token)
        assert {each.name for each in admin.call("ListTokens").tokens} > {"CI"}
        theirs = admin.call("Upload", chunk=b"weights", project="theirs")
        with Api(second.address, made.secret) as api:
            spec = {"action": "COMPILE", "model": api.upload("m.pt2", MODEL.read_bytes())}
            job = api.finished(api.call("SubmitJob", spec=spec).id)
            assert [each.id for each in api.call("ListJobs").jobs] == [job.id]
            with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
                api.call("GetBlob", sha256=theirs.sha256)
            admin.call("RevokeToken", id=made.token.id)
            with pytest.raises(grpc.RpcError, match="revoked"):
                api.call("GetJob", id=job.id)


def test_a_daemon_is_unready_while_its_database_is_down(tmp_path, shared, postgres):
    with Daemon(tmp_path, *shared) as daemon, Api(daemon.address) as api:
        postgres.control("stop")
        try:
            assert daemon.metrics()["paddock_ready"] == 0
            with pytest.raises(grpc.RpcError) as error:
                api.call("ListJobs")
            assert error.value.code() == grpc.StatusCode.UNAVAILABLE
            assert error.value.details() == "the daemon cannot use its database"
            log = (tmp_path / "paddockd.log").read_text()
            assert re.search(r"cannot use its database \(.*127\.0\.0\.1", log)
        finally:
            postgres.control("start")
        wait_until(lambda: daemon.metrics()["paddock_ready"] == 1)
        daemon.paddock("run", MODEL)


def test_a_laptops_service_moves_to_the_cluster_and_back(tmp_path, homes, shared):
    with Daemon(homes[0]) as laptop:
        job_id = laptop.report("compile", MODEL)["job_id"]
    finish(start("paddockd", "restore", homes[0] / "data", *shared), 0)
    with Daemon(tmp_path, *shared) as cluster:
        assert cluster.report("compile", MODEL, "--out", tmp_path / "out")["cached"]
        finish(start("paddockd", "backup", homes[1] / "data", *shared), 0)
    with Daemon(homes[1]) as laptop, Api(laptop.address) as api:
        assert [job.id for job in api.call("ListJobs").jobs][1:] == [job_id]


def test_wrong_settings_are_refused_at_the_start(tmp_path, shared, postgres, monkeypatch):
    def refusal(*flags, status):
        addresses = ("--listen", "127.0.0.1:0", "--http", "off", "--data", tmp_path / "data")
        return finish(start("paddockd", *addresses, *flags), status).stderr

    with Daemon(tmp_path, *shared):
        pass
    assert "the same --blobs" in refusal(*shared[:2], status=2)

    message = refusal("--database", postgres.url().replace(postgres.password, "guess"), status=3)
    assert "authentication failed" in message
    assert "guess" not in message

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "guess")
    assert "status 403" in refusal(*shared, status=3)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "AWS_SECRET_ACCESS_KEY" in refusal(*shared, status=2)
