"""Real PostgreSQL servers on loopback, which demand a password."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

HOST = "127.0.0.1"


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


class Postgres:
    def __init__(self, folder: Path, primary: Postgres | None) -> None:
        self.folder = folder
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.password: str = primary.password if primary else secrets.token_hex()
        (self.port,) = free_ports(1)
        (folder / "password").write_text(self.password)
        if self.user:
            for path in (folder, folder / "password"):
                shutil.chown(path, self.user)
        if primary:
            self.run("pg_basebackup", "-Ddata", "-RN", "--checkpoint=fast", "-d", primary.url())
        else:
            self.run("initdb", "-Upaddock", "--pwfile=password", "-Ascram-sha-256", "-EUTF8", "-N")

    def run(self, program: str, *arguments: str) -> str:
        environment = {"PGDATA": "data", "PATH": os.defpath}
        # With `user=`, Python would fork in full, and gRPC's threads can crash such a child.
        as_user = ["setpriv", f"--reuid={self.user}"] if self.user else []
        command = [*as_user, str(self.programs / program), *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True)

    def control(self, action: str) -> None:
        """Stopping is as abrupt as a crash, so the next start must recover. No power is cut."""
        options = f"-h {HOST} -p {self.port} -k '' -c fsync=off"
        self.run("pg_ctl", action, "--mode=immediate", "--log=log", "-o", options)

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://paddock:{self.password}@{HOST}:{self.port}/{database}"

    def sql(self, statement: str, url: str | None = None) -> str:
        return self.run("psql", url or self.url(), "-XAtc", statement).strip()

    def configure(self, setting: str, value: str) -> None:
        self.sql(f"ALTER SYSTEM SET {setting} = '{value}'")
        self.control("reload")

    def new_database(self) -> str:
        name = f"test_{secrets.token_hex(4)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)


@contextlib.contextmanager
def running_postgres(primary: Postgres | None = None) -> Iterator[Postgres]:
    """A new server, or a standby of `primary`."""
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users.
        server = Postgres(Path(folder), primary)
        server.control("start")
        try:
            yield server
        finally:
            if (server.folder / "data/postmaster.pid").exists():
                server.control("stop")
