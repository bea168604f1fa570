"""A real PostgreSQL and a real S3 server, on loopback, both of which demand credentials."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("crashes", "harness")

from harness import wait_until  # noqa: E402

HOST = "127.0.0.1"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Postgres:
    def __init__(self, folder):
        self.folder = folder
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.password = secrets.token_hex()
        (self.port,) = free_ports(1)
        (folder / "password").write_text(self.password)
        if self.user:
            for path in (folder, folder / "password"):
                shutil.chown(path, self.user)
        self.run("initdb", "-Upaddock", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "-N")
        self.control("start")

    def run(self, program, *arguments):
        environment = {"PGDATA": "data", "PATH": os.defpath}
        # With `user=`, Python would fork in full, and gRPC's threads can crash such a child.
        as_user = ["setpriv", f"--reuid={self.user}"] if self.user else []
        command = [*as_user, self.programs / program, *arguments]
        subprocess.run(command, cwd=self.folder, env=environment, check=True)

    def control(self, action):
        """Stopping is as abrupt as a crash, so the next start must recover. No power is cut."""
        options = f"-h {HOST} -p {self.port} -k '' -c fsync=off"
        self.run("pg_ctl", action, "--mode=immediate", "--log=log", "-o", options)

    def url(self, database="postgres"):
        return f"postgresql://paddock:{self.password}@{HOST}:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        self.run("psql", self.url(), "-c", f"CREATE DATABASE {name}")
        return self.url(name)


@pytest.fixture(scope="session")
def postgres():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        yield server
        server.control("stop")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The endpoint of a server with the bucket `paddock`. The environment has its credentials."""
    folder = tmp_path_factory.mktemp("s3")
    keys = {"accessKey": "paddock", "secretKey": secrets.token_hex()}
    identity = {"name": "paddock", "credentials": [keys], "actions": ["Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {
        **ports,
        "ip": HOST,
        "dir": ".",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 32,
        "volume.minFreeSpace": "100MiB",
    }
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    master = f"{HOST}:{ports['master.port']}.{ports['master.port.grpc']}"
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            wait_until(lambda: is_listening(ports["s3.port"]))
            shell = ["weed", "shell", f"-master={master}"]
            subprocess.run(shell, input=b"s3.bucket.create -name paddock\n", check=True, timeout=60)
            patch.setenv("AWS_ACCESS_KEY_ID", keys["accessKey"])
            patch.setenv("AWS_SECRET_ACCESS_KEY", keys["secretKey"])
            patch.delenv("AWS_SESSION_TOKEN", raising=False)
            patch.setenv("no_proxy", HOST)
            yield f"http://{HOST}:{ports['s3.port']}"
        finally:
            server.kill()


@pytest.fixture
def shared(postgres, s3):
    """The flags of a new service on both servers."""
    blobs = f"s3://paddock/{secrets.token_hex(4)}"
    return ("--database", postgres.new_database(), "--blobs", blobs, "--s3-endpoint", s3)
