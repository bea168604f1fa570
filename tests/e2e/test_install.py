import json
import subprocess

from harness import INPUTS, MODEL
from programs import PADDOCK


def test_an_installed_tree_does_the_main_job_after_it_is_moved(tmp_path):
    build = PADDOCK.parents[1]
    install = ["cmake", "--install", build, "--prefix", tmp_path / "staged"]
    subprocess.run(install, check=True, capture_output=True)
    prefix = (tmp_path / "staged").rename(tmp_path / "moved here")

    command = [prefix / "bin/paddock", "run", MODEL, "--input", INPUTS, "--json", "--emit", "c"]
    report = json.loads(subprocess.check_output([*command, "--out", "results"], cwd=tmp_path))
    assert report["output_check"]["passed"]
    assert (tmp_path / "results/c/CMakeLists.txt").is_file()
    assert (prefix / "share/paddock/web/index.html").is_file()
    for program in (prefix / "bin").iterdir():
        assert bytes(build / "share") not in program.read_bytes()

    for listing in ("doctor", "targets"):
        text = subprocess.check_output([prefix / "bin/paddock", listing], env={"PATH": "/usr/bin"})
        assert text.count(b"pipx install ethos-u-vela") == 1
