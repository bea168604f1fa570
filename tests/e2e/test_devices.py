"""Jobs on a board and on an FVP, from the command line. QEMU and a script stand in for them."""

import json
import os
from contextlib import ExitStack
from pathlib import Path
from subprocess import Popen

import numpy as np
import pytest

from api import Api
from archives import Archive
from harness import MODEL, Daemon, finish, start, wait_until
from method_models import save_methods, simulate
from programs import PADDOCK, ROOT
from tflite_control_flow import loop_on_the_data
from tflite_models import RandomGraph

FIRMWARE = PADDOCK.parents[1] / "share/paddock/firmware/cortex-m55.elf"
CORPUS = os.environ.get("PADDOCK_CORPUS")
MODELS = [MODEL, *(Path(CORPUS).rglob("ds_cnn/int8.pt2") if CORPUS else [])]


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    """A daemon with its own worker, and a worker with a board and an FVP."""
    folder = tmp_path_factory.mktemp("farm")
    board = {
        "driver": "board",
        "core": "cortex-m55",
        "server": str(folder / "gdb.sock"),
        "firmware": str(FIRMWARE),
        "reset": ["monitor system_reset"],
    }
    fvp = {
        "driver": "fvp",
        "core": "ethos-u55-128",
        "program": str(ROOT / "tests/server/worker/hardware/stand_in_fvp"),
        "arguments": ["--is=300", "--macs=128"],
        "runner": str(FIRMWARE),  # The stand-in plays the runner itself.
        "trusted": True,
    }
    (folder / "worker.json").write_text(json.dumps({"devices": [board, fvp]}))
    machine = "-M mps3-an547 -nodefaults -display none -S -gdb unix:gdb.sock,server=on,wait=off"
    with ExitStack() as stack:
        qemu = stack.enter_context(Popen(["qemu-system-arm", *machine.split()], cwd=folder))
        stack.callback(qemu.kill)
        daemon = stack.enter_context(Daemon(folder))
        api = stack.enter_context(Api(daemon.address))
        wait_until((folder / "gdb.sock").exists)
        flags = ("--server", daemon.address, "--file", folder / "worker.json")
        with (folder / "worker.log").open("w") as log:
            worker = start("paddock-worker", *flags, stderr=log)
        stack.callback(worker.kill)
        wait_until(lambda: sum(device.health == device.READY for device in api.devices()) >= 4)
        yield daemon
        worker.terminate()
        finish(worker, 0)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.parent.name)
def test_a_board_gives_the_outputs_of_qemu(farm, tmp_path, model):
    reports = {}
    for driver in ("qemu", "board"):
        flags = ("--input", model.with_name("inputs.npz"), "--out", tmp_path / driver)
        reports[driver] = farm.report("run", model, "--label", driver, *flags)
        assert reports[driver]["execution"]["driver"] == driver
    qemu, board = (np.load(tmp_path / driver / "outputs.npz")["output_0"] for driver in reports)
    assert qemu.tobytes() == board.tobytes()
    # Behind its GDB server, QEMU's cycle counters stand still.
    assert reports["board"]["profile"]["cycle_source"] == "UNAVAILABLE"
    assert sum("weights were in RAM" in note for note in reports["board"]["notes"]) == 1


def test_a_board_calls_several_methods(farm, tmp_path):
    inputs, expected = simulate(["step", "reset", "step"])
    np.savez(tmp_path / "inputs.npz", **inputs)
    model = save_methods(tmp_path / "model.pt2", ("reset", "step"))
    flags = ("--input", tmp_path / "inputs.npz", "--out", tmp_path / "run")
    report = farm.report("run", model, "--label", "board", *flags)
    assert [method["target_calls"] for method in report["methods"]] == [2, 1]
    with np.load(tmp_path / "run/outputs.npz") as outputs:
        np.testing.assert_allclose(outputs["step.output_0"], expected["step.output_0"], atol=1e-5)


def test_arms_runner_is_not_given_several_methods(farm, tmp_path):
    model = save_methods(tmp_path / "model.pt2", ("reset", "step"))
    flags = ("--target", "ethos-u55-128", "--calibration", "random", "--label", "fvp")
    refusal = farm.paddock("run", model, *flags, status=2)
    assert "calls only the first" in " ".join(refusal.stderr.split())


def test_a_board_counts_iterations(farm, tmp_path):
    graph = RandomGraph(0, "int8")
    graph.outputs = loop_on_the_data(graph)
    np.savez(tmp_path / "inputs.npz", input_0=np.ones((1, 8), np.int8), input_1=np.int32(3))
    flags = ("--label", "board", "--input", tmp_path / "inputs.npz")
    report = farm.report("run", graph.save(tmp_path / "model.tflite"), *flags)
    assert report["output_check"]["passed"]
    assert "made 3 iterations" in report["profile"]["path"][0]


def test_a_users_own_pte_runs_on_an_fvp(farm, tmp_path):
    archive = Archive(2, 3)
    archive.call("aten.tanh.default", (2, 3), self_=archive.input)
    model = archive.save(tmp_path / "a.pt2")
    farm.paddock("compile", model, "--target", "portable", "--out", tmp_path)
    pte = tmp_path / "model.pte"
    # The stand-in prints what follows this mark, and returns its input.
    log = b"LOG\nethosu_pmu_cycle_cntr : 411\nProgram complete, exiting.\n"
    pte.write_bytes(pte.read_bytes() + log)
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.savez(tmp_path / "inputs.npz", input_0=values)

    flags = ("--input", tmp_path / "inputs.npz", "--out", tmp_path / "run")
    report = farm.report("run", pte, "--target", "ethos-u55-128", *flags)
    np.testing.assert_array_equal(np.load(tmp_path / "run/outputs.npz")["output_0"], values)
    profile = report["profile"]
    assert (profile["cycles"], profile["cycle_source"]) == ("411", "SIMULATED")
    assert not profile["complete"]
    assert "output_check" not in report
    assert "ethosu_pmu_cycle_cntr" in (tmp_path / "run/target.log").read_text()
    assert "already compiled" in farm.paddock("run", pte, status=2).stderr
