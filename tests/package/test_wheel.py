"""One `pip install` gives a first result, with no checkout, compiler or daemon."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import EXAMPLE, INPUTS, MODEL
from programs import PADDOCK, ROOT

FIRST_RESULT = """
import sys, numpy, paddock
from google.protobuf.json_format import MessageToJson
job = paddock.run(sys.argv[1], numpy.load(sys.argv[2])["input_0"], emit_c=True)
numpy.save("output.npy", job.outputs[0])
assert job.read("c/lib/libpaddock.a") and "<svg" in job._repr_html_()
print(MessageToJson(job.report, preserving_proto_field_name=True))
"""
# What the manylinux standard lets a wheel expect of any system.
ON_EVERY_SYSTEM = re.compile(r"lib(c|m|z|resolv|gcc_s|stdc\+\+)\.so")


class Environment:
    """A virtual environment whose programs see nothing of this machine's PATH."""

    def __init__(self, folder: Path, requirement: Path | str) -> None:
        self.folder = folder
        self.bin = folder / "an environment/bin"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.bin.parent], check=True)
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python", "install", "--quiet"]
        pinned = ["--no-compile", "--constraint", ROOT / "scripts/requirements.txt"]
        subprocess.run([*pip, *pinned, requirement], check=True)
        (folder / "qemu").mkdir()
        (folder / "qemu/qemu-system-arm").symlink_to(shutil.which("qemu-system-arm"))

    def run(self, program: str, *args: object, qemu: bool = True) -> subprocess.CompletedProcess:
        variables = {"PATH": str(self.folder / ("qemu" if qemu else "nothing"))}
        done = subprocess.run(
            [self.bin / program, *args],
            cwd=self.folder,
            env=variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def first_result(self, qemu: bool = True) -> tuple[dict, str]:
        """The report, and any warnings. The outputs are PyTorch's, to within a rounding."""
        done = self.run("python", "-c", FIRST_RESULT, MODEL, INPUTS, qemu=qemu)
        expected = np.load(EXAMPLE / "expected.npz")["output_0"]
        output = np.load(self.folder / "output.npy")
        np.testing.assert_allclose(output, expected, atol=np.ptp(expected) / 100)
        return json.loads(done.stdout), done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([ROOT / "scripts/make-wheel", PADDOCK.parents[1], folder], check=True)
    (wheel,) = folder.glob("paddock-*-py3-none-manylinux_*.whl")
    return Environment(folder, wheel)


def test_the_wheel_gives_a_checked_report(installed):
    report, warnings = installed.first_result()
    assert (report["verdict"]["status"], warnings) == ("PASSED", "")
    assert report["execution"]["driver"] == "qemu" and report["output_check"]["passed"]
    assert int(report["profile"]["cycles"]) > 0


def test_without_qemu_the_wheel_says_what_was_not_run(installed):
    report, warnings = installed.first_result(qemu=False)
    assert report["verdict"]["status"] == "PARTLY_CHECKED"
    assert "no target ran the program" in report["verdict"]["headline"]
    assert "cycles" not in report["profile"] and "output_check" not in report
    assert "sudo apt-get install qemu-system-arm" in warnings


def test_the_wheel_has_the_commands(installed):
    assert installed.run("paddock", "run", MODEL, "--input", INPUTS).stdout.startswith("PASS ")
    for program in ("paddockd", "paddock-worker"):
        assert "--help" in installed.run(program, "--help").stdout


def test_the_wheel_carries_its_libraries_and_their_licences(installed):
    (tree,) = installed.bin.parent.glob("lib/*/site-packages/paddock_programs")
    programs = [*(tree / "bin").iterdir(), tree / "share/paddock/firmware/cycles.so"]
    listing = subprocess.check_output(["ldd", *programs], text=True)
    loaded = dict(re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", listing, re.MULTILINE))
    outside = [name for name, path in loaded.items() if not path.startswith(str(tree))]
    assert len(outside) < len(loaded)
    assert [name for name in outside if not ON_EVERY_SYSTEM.match(name)] == []
    assert list(tree.glob("share/doc/paddock/licenses/libgrpc*"))
    assert (tree / "share/paddock/web/index.html").is_file()


@pytest.mark.skipif("PADDOCK_FROM_SOURCE" not in os.environ, reason="it builds all of Paddock")
def test_a_git_url_gives_a_checked_report(tmp_path):
    report, _ = Environment(tmp_path, f"git+{ROOT.as_uri()}").first_result()
    assert report["verdict"]["status"] == "PASSED" and report["output_check"]["passed"]
