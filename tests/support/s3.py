"""A real S3 server on loopback, which demands credentials: SeaweedFS."""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import wait_until
from postgres import HOST, free_ports


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextlib.contextmanager
def running_s3(folder: Path) -> Iterator[str]:
    """The endpoint of a server with the bucket `paddock`. The environment has its credentials."""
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
