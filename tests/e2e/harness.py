"""Starts the real programs, and finds the processes that they start."""

import contextlib
import json
import os
import subprocess
import time
import urllib.request
from pathlib import Path

from programs import PADDOCK, ROOT, TIMEOUT_S

EXAMPLE = ROOT / "examples" / "dial_tones"
MODEL = EXAMPLE / "model.pt2"
INPUTS = EXAMPLE / "inputs.npz"


def start(program, *args, **options):
    """The process leads a session, by which `processes` finds all that it starts."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [PADDOCK.with_name(program), *map(str, args)]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, text=True, start_new_session=True, **options
    )


def finish(process, status):
    stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    assert process.returncode == status, f"{stdout}\n{stderr}"
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def paddock(*args, status=0):
    return finish(start("paddock", *args), status)


def processes(leader):
    """The command lines of the live processes in a leader's session."""
    commands = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It may end at any moment.
            if os.getsid(int(folder.name)) == leader.pid:
                commands.append((folder / "cmdline").read_text().replace("\0", " "))
    return [command for command in commands if command]


def children(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    with contextlib.suppress(OSError):
        return [int(pid) for file in lists for pid in file.read_text().split()]
    return []


def has_qemu(leader):
    return any("mps3-an547" in command for command in processes(leader))


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Daemon:
    """A paddockd on free ports, with its log in `folder`."""

    def __init__(self, folder, *flags, listen="127.0.0.1:0"):
        addresses = ("--listen", listen, "--http", "127.0.0.1:0")
        with (folder / "paddockd.log").open("a") as log:
            self.process = start(
                "paddockd", *addresses, "--data", folder / "data", *flags, stderr=log
            )
        self.address = self.process.stdout.readline().split()[1]
        self.http = self.process.stdout.readline().split()[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        finish(self.process, 0)

    def paddock(self, *args, status=0):
        return paddock(*args, "--server", self.address, status=status)

    def report(self, *args, status=0):
        return json.loads(self.paddock(*args, "--json", status=status).stdout)

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.http}/metrics", timeout=TIMEOUT_S) as page:
            lines = page.read().decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}
