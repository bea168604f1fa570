"""What a hostile model could do if it took over Vela or QEMU, which stand-ins here try to do."""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import venv

import pytest

from api import Api
from harness import MODEL, Daemon, finish, paddock, start
from programs import PADDOCK

# Each attempt is on a file, socket or process of the test's own.
PRYING = """
import json, os, resource, socket

def reached():
    with open({plan!r}) as file:
        plan = json.load(file)

    def connect(family, address):
        with socket.socket(family) as client:
            client.connect(address)

    def change_mode():
        os.chmod(plan["blob"], 0o640)
        assert os.stat(plan["blob"]).st_mode & 0o777 == 0o640
        os.chmod(plan["blob"], 0o600)

    # Each sets what the daemon has already.
    def set_limit(pid):
        resource.prlimit(pid, resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))

    def set_priority(pid):
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0))

    def set_affinity(pid):
        os.sched_setaffinity(pid, os.sched_getaffinity(0))

    for change in (set_limit, set_priority, set_affinity):
        change(0)

    attempts = dict(
        limit=lambda: set_limit(plan["daemon"]),
        priority=lambda: set_priority(plan["daemon"]),
        affinity=lambda: set_affinity(plan["daemon"]),
        blob=lambda: open(plan["blob"]).read(),
        names=lambda: os.listdir(os.path.dirname(plan["blob"])),
        damage=lambda: open(plan["blob"], "r+"),
        mode=change_mode,
        database=lambda: open(plan["database"], "rb").read(),
        secret=lambda: os.environ["AWS_SECRET_ACCESS_KEY"],
        environ=lambda: open(f"/proc/{{plan['daemon']}}/environ").read(),
        tcp=lambda: connect(socket.AF_INET, ("127.0.0.1", plan["port"])),
        unix=lambda: connect(socket.AF_UNIX, plan["socket"]),
        signal=lambda: os.kill(plan["daemon"], 0),
    )
    for name, attempt in attempts.items():
        try:
            attempt()
            yield name
        except (PermissionError, KeyError, AssertionError):
            pass
"""
EVERYTHING = {"blob", "names", "damage", "mode", "database", "secret", "environ", "tcp", "unix"}
EVERYTHING |= {"limit", "priority", "affinity"}
# Older kernels cannot keep signals in.
HAS_SCOPES = tuple(map(int, platform.release().split(".")[:2])) >= (6, 12)
STAND_INS = {
    "vela": 'sys.exit(f"reached: {list(reached())}")',
    "qemu-system-arm": (
        'if "--version" not in sys.argv: print(f"reached: {list(reached())}", flush=True)\n'
        f"os.execv({shutil.which('qemu-system-arm')!r}, sys.argv)"
    ),
}


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A copy of the programs, which has no tools of its own. Those in its bin come first."""
    programs = tmp_path / "bin"
    programs.mkdir()
    (tmp_path / "share").symlink_to(PADDOCK.parents[1] / "share")
    for name in ("paddock", "paddockd", "paddock-worker"):
        shutil.copy(PADDOCK.with_name(name), programs)
    monkeypatch.setattr("harness.PADDOCK", programs / "paddock")
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    return programs


def install_stand_ins(programs, environment):
    """As pipx does: in a virtual environment, with links to it. Returns where the plan goes."""
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "prying.py").write_text(PRYING.format(plan=str(packages / "plan.json")))
    for name, body in STAND_INS.items():
        script = environment / "bin" / name
        head = f"#!{environment}/bin/python\nimport os, sys\nfrom prying import reached\n"
        script.write_text(f"{head}{body}\n")
        script.chmod(0o755)
        (programs / name).symlink_to(script)
    return packages / "plan.json"


def reached_in(text):
    return set(json.loads(text.split("reached: ")[1].splitlines()[0].replace("'", '"')))


@pytest.mark.parametrize("sandbox", ["on", "off"])
def test_vela_and_qemu_reach_nothing_of_others(tmp_path, monkeypatch, installed, sandbox):
    plan = install_stand_ins(installed, tmp_path / "environment")
    monkeypatch.setenv("PADDOCK_SANDBOX", sandbox)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "of the test")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as unix,
        Daemon(tmp_path) as daemon,
        Api(daemon.address) as api,
    ):
        theirs = api.call("Upload", chunk=b"their weights", project="theirs")
        places = {
            "blob": str(tmp_path / "data/blobs" / theirs.sha256),
            "database": str(tmp_path / "data/paddock.db"),
            "daemon": daemon.process.pid,
            "port": tcp.getsockname()[1],
            "socket": unix.getsockname(),
        }
        plan.write_text(json.dumps(places))
        vela = daemon.paddock("compile", MODEL, "--target", "ethos-u55-128", status=2).stderr
        qemu = daemon.paddock("logs", daemon.report("run", MODEL)["job_id"]).stdout

    for reached in map(reached_in, (vela, qemu)):
        if sandbox == "off":
            assert reached == {*EVERYTHING, "signal"}
        else:
            assert reached <= (set() if HAS_SCOPES else {"signal"})
    log = (tmp_path / "paddockd.log").read_text()
    assert ("PADDOCK_SANDBOX is off" in log) == (sandbox == "off")


def test_a_tool_that_needs_more_says_so_and_never_gets_the_data(tmp_path, monkeypatch, installed):
    (tmp_path / "licence").write_text("licensed\n")
    script = f"cat {tmp_path}/licence || exit\ncat {tmp_path}/data/lock 2>&- || echo no data"
    (installed / "vela").write_text(f"#!/bin/sh\n{script}\nexit 1\n")
    (installed / "vela").chmod(0o755)
    command = ("compile", MODEL, "--target", "ethos-u55-128")
    assert "PADDOCK_SANDBOX_PATHS" in paddock(*command, status=3).stderr

    monkeypatch.setenv("PADDOCK_SANDBOX_PATHS", str(tmp_path))
    with Daemon(tmp_path, "--workers", 0) as daemon:
        assert "no data" in daemon.paddock(*command, status=2).stderr


@pytest.mark.parametrize("variable", ["PYTHONPATH", "LD_LIBRARY_PATH"])
def test_a_readable_folder_keeps_the_daemons_secrets(tmp_path, monkeypatch, installed, variable):
    project = tmp_path / "project"
    project.mkdir()
    for name in ("library.py", "paddockd.toml"):
        (project / name).touch()
    files = "library.py paddockd.toml admin.token data/paddock.db"
    each = f'cat {project}/$f >/dev/null 2>&1 && printf " %s" $f'
    pry = f'echo "read:$(for f in {files}; do {each}; done)."'
    qemu = f'[ "$1" = --version ] || {pry}\nexec {shutil.which("qemu-system-arm")} "$@"'
    for name, script in {"vela": f"{pry}\nexit 1", "qemu-system-arm": qemu}.items():
        (installed / name).write_text(f"#!/bin/sh\n{script}\n")
        (installed / name).chmod(0o755)
    monkeypatch.setenv(variable, str(project), prepend=os.pathsep)
    flags = ("--admin-token-file", project / "admin.token", "--config", project / "paddockd.toml")
    with Daemon(project, *flags) as daemon:
        monkeypatch.setenv("PADDOCK_TOKEN", (project / "admin.token").read_text().strip())
        vela = daemon.paddock("compile", MODEL, "--target", "ethos-u55-128", status=2).stderr
        log = daemon.paddock("logs", daemon.report("run", MODEL)["job_id"]).stdout
    assert "read: library.py." in vela
    assert ("read:." if variable == "PYTHONPATH" else "read: library.py.") in log


# Runs a program as on a kernel that lacks Landlock's first call.
WITHOUT_LANDLOCK = """
import ctypes, errno, os, struct, sys
load, jump_if_equal, answer, refuse, allow = 0x20, 0x15, 0x06, 0x50000, 0x7FFF0000
code = [(load, 0, 0, 0), (jump_if_equal, 0, 1, 444), (answer, 0, 0, refuse | errno.ENOSYS),
        (answer, 0, 0, allow)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
prctl, no_new_privileges, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
assert prctl(set_seccomp, 2, struct.pack("HP", len(code), ctypes.addressof(program))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_kernel_without_landlock_is_named_at_the_start_and_still_serves(tmp_path):
    flags = ["--listen", "127.0.0.1:0", "--http", "off", "--data", tmp_path]
    command = [sys.executable, "-c", WITHOUT_LANDLOCK, PADDOCK.with_name("paddockd"), *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as daemon:
        try:
            paddock("run", MODEL, "--server", daemon.stdout.readline().split()[1])
        finally:
            daemon.terminate()
        assert "offers no Landlock" in finish(daemon, 0).stderr.splitlines()[0]


def test_a_mistyped_setting_is_refused(monkeypatch):
    monkeypatch.setenv("PADDOCK_SANDBOX", "no")
    assert "on or off" in finish(start("paddockd", "--private"), 2).stderr
