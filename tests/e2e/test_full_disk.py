"""A daemon whose data folder is on a small file system, which really fills."""

import os
import shutil
import subprocess

import grpc
import pytest

from api import Api
from harness import MODEL, Daemon, wait_until

FULL = "the daemon's disk is full"


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a tmpfs")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, spare_bytes):
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - spare_bytes))
    return filler


def until_full(call):
    """The answers that were given before the first refusal."""
    answers = []
    with pytest.raises(grpc.RpcError) as error:
        while True:
            answers.append(call())
    assert (error.value.code(), error.value.details()) == (grpc.StatusCode.RESOURCE_EXHAUSTED, FULL)
    assert answers
    return answers


def test_what_was_acknowledged_outlasts_a_full_disk(tmp_path, disk):
    with Daemon(tmp_path) as daemon, Api(daemon.address) as api:
        spec = {"action": "RUN", "model": api.upload("model.pt2", MODEL.read_bytes())}
        filler = fill(disk, 4 << 20)
        blobs = until_full(lambda: api.call("Upload", chunk=os.urandom(1 << 19)))
        filler.write_bytes(b"")
        filler = fill(disk, 1 << 19)
        jobs = until_full(lambda: api.call("SubmitJob", spec=spec))

        filler.unlink()
        wait_until(lambda: all(api.call("GetJob", id=job.id).HasField("finished") for job in jobs))
        for job in (api.call("GetJob", id=job.id) for job in jobs):
            assert job.state == job.SUCCEEDED or FULL in job.failure.cause
        for blob in blobs:
            assert api.call("GetBlob", sha256=blob.sha256) == blob
        assert daemon.report("run", MODEL)["outcome"] == "SUCCEEDED"
        wait_until(lambda: daemon.metrics()["paddock_ready"] == 1)
        assert not list((disk / "blobs/drafts").iterdir())


def test_only_a_file_over_the_limit_is_the_users_fault(tmp_path, disk):
    model = tmp_path / "large.pt2"
    with Daemon(tmp_path, "--workers", 0, "--max-upload", "4MiB") as daemon:
        model.write_bytes(bytes(5 << 20))
        assert "--max-upload" in daemon.paddock("compile", model, status=2).stderr
        model.write_bytes(bytes(3 << 20))
        fill(disk, 1 << 20)
        assert FULL in daemon.paddock("compile", model, status=3).stderr


@pytest.mark.parametrize("target", ["ethos-u55-128", "vgf"])
def test_arms_tools_blame_no_layer_for_a_full_disk(tmp_path, disk, target):
    with Daemon(tmp_path, "--workers", 0) as daemon:
        command = ("compile", MODEL, "--target", target)
        filler = fill(disk, 2 << 20)
        message = daemon.paddock(*command, status=3).stderr
        assert FULL in message
        assert str(disk) not in message
        filler.unlink()
        assert not daemon.report(*command)["graph"]["fallback_ops"]
