"""With no server named, the command leaves no process or file behind, however it ends."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest

from harness import EXAMPLE, INPUTS, MODEL, finish, has_qemu, paddock, processes, start, wait_until
from programs import PADDOCKD


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary, home and current folder of what starts from now on."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("args", "status"), [(["run", MODEL], 0), (["compile", MODEL], 0), (["run", __file__], 2)]
)
def test_a_finished_call_leaves_nothing(scratch, args, status):
    cli = start("paddock", *args)
    done = finish(cli, status)
    assert (done.stderr == "") == (status == 0)
    assert (processes(cli), list(scratch.iterdir())) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_call_has_cleaned_up_when_it_ends(scratch, frozen_qemu, number):
    cli = start("paddock", "run", MODEL)
    wait_until(lambda: has_qemu(cli))
    os.killpg(cli.pid, number)  # As a terminal sends Ctrl-C.
    cli.wait()
    assert (processes(cli), list(scratch.iterdir())) == ([], [])
    assert finish(cli, -number).stderr == ""


def test_a_killed_call_is_cleaned_up_after(scratch, frozen_qemu):
    cli = start("paddock", "run", MODEL)
    wait_until(lambda: has_qemu(cli))
    os.killpg(cli.pid, signal.SIGKILL)
    finish(cli, -signal.SIGKILL)
    wait_until(lambda: not processes(cli))
    assert list(scratch.iterdir()) == []


def test_only_the_program_that_started_it_may_call_it(monkeypatch):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PADDOCKD, "--private"], text=True, **pipes) as daemon:
        _, address, secret = daemon.stdout.readline().split()
        assert "needs a token" in paddock("jobs", "--server", address, status=2).stderr
        monkeypatch.setenv("PADDOCK_TOKEN", secret + "0")
        assert "not one of this daemon's" in paddock("jobs", "--server", address, status=2).stderr
        monkeypatch.setenv("PADDOCK_TOKEN", secret)
        paddock("run", MODEL, "--server", address)


def on_a_terminal(*args):
    screen, terminal = pty.openpty()
    cli = start("paddock", *args, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # How Linux says that the terminal has closed.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    finish(cli, 0)
    return shown.decode()


def test_a_terminal_shows_progress_and_then_erases_it():
    progress, _, report = on_a_terminal("run", MODEL).rpartition("\r\033[K")
    assert "model.pt2" in progress
    assert report.startswith("\033[33mPASS (with caveats)")


def test_no_color_is_respected(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\033[0m" not in on_a_terminal("compile", MODEL)


def test_without_qemu_the_host_stands_in_and_says_so(tmp_path, monkeypatch):
    install = "sudo apt-get install qemu-system-arm"
    monkeypatch.setenv("PATH", str(tmp_path))
    done = paddock("run", MODEL, "--input", INPUTS, "--out", tmp_path / "out")
    assert done.stdout.startswith("PASS (with caveats)") and done.stderr == ""
    assert "no target ran the program" in done.stdout and install in " ".join(done.stdout.split())
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["execution"]["driver"] == "host" and report["compiler_check"]["passed"]
    assert "output_check" not in report and "cycles" not in report["profile"]
    outputs = np.load(tmp_path / "out/outputs.npz")["output_0"]
    np.testing.assert_allclose(outputs, np.load(EXAMPLE / "expected.npz")["output_0"], atol=0.3)

    paddock("run", MODEL, "--budget", "cycles=1G", status=1)
    assert install in paddock("run", MODEL, "--require-target", status=3).stderr
