"""Whole Ethos-U programs on the daemon's own emulator."""

import struct

import numpy as np
import pytest

from archives import Archive
from harness import INPUTS, MODEL
from networks import Network
from onnx_models import parse

U55 = ("--target", "ethos-u55-128")


def counters(report):
    return {each["name"]: int(each.get("value", 0)) for each in report["profile"]["counters"]}


def on_npu_alone(report):
    return (report["graph"]["partitions"], report["graph"]["fallback_ops"]) == (1, [])


def save(network, folder):
    """The model, and the flag that gives it inputs."""
    values = np.random.default_rng(1).normal(size=(4, *network.input.shape))
    np.savez(folder / "inputs.npz", input_0=values.astype(np.float32))
    return network.save(folder / "model.pt2"), "--input", folder / "inputs.npz"


@pytest.fixture(scope="module")
def ran(daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("npu")
    return daemon.report("run", MODEL, *U55, "--input", INPUTS, "--out", folder), folder


def test_a_run_is_checked_and_observed(ran):
    report, _ = ran
    assert report["verdict"]["headline"].startswith("PASS: ran on the Ethos-U emulator")
    assert report["execution"]["driver"] == "ethos-u-emulator"
    assert report["output_check"]["passed"]
    seen, planned = counters(report), report["memory"]["npu"]
    assert 0 < seen["npu_scratch_observed_bytes"] <= int(planned["scratch_bytes"])
    assert seen["unwritten_bytes_read"] == 0


def test_the_cpus_part_completes_the_cycles(daemon, tmp_path):
    net = Network(1, 4, 6, 6, quantized=True)
    x = net.conv(net.start, 4, 3)
    net.conv(net.observe(net.call("aten.atan2.default", x.shape, self_=x, other=net.start)), 4, 1)
    model, *inputs = save(net, tmp_path)
    estimate = daemon.report("compile", model, *U55)["profile"]
    report = daemon.report("run", model, *inputs, *U55)
    profile = report["profile"]
    assert report["graph"]["fallback_ops"] and report["output_check"]["passed"]
    assert profile["complete"] and not estimate["complete"]
    assert int(profile["cycles"]) == int(estimate["cycles"]) + int(profile["cpu_cycles"])
    assert int(profile["cpu_cycles"]) > 1000


MASKS = {
    "read in two shapes": """
        m (int32[5] a, int32[5,4] b) => (int32[5] y, int32[5,4] rows, int32[5,4] more) {
            mask = Greater (a, four)
            y = Where (mask, a, four)
            column = Unsqueeze (mask, one)
            rows = Where (column, b, four)
            values = Unsqueeze (a, one)
            is_high = Greater (b, four)
            more = Where (is_high, values, b)
        }""",
    "also passed on": """
        m (bool[40] mask, int32[40,2] x) => (int32[40,2] y, bool[40,1] column, bool[40,2] high,
                                             int32[40,2] z) {
            column = Unsqueeze (mask, one)
            y = Where (column, x, four)
            high = Greater (x, four)
            z = Where (high, four, x)
        }""",
}


@pytest.mark.parametrize("mask", MASKS)
def test_a_u85_selects_by_a_mask(daemon, tmp_path, mask):
    model = parse(MASKS[mask], four=np.int32(4), one=np.array([1]))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    report = daemon.report("run", tmp_path / "model.onnx", "--target", "ethos-u85-256")
    assert on_npu_alone(report) and report["output_check"]["passed"]


def block(pte, name):
    """Where a block of the delegate's data starts, and its size."""
    header = pte.index(name.ljust(16, b"\0"))
    return header + 32, struct.unpack_from("<I", pte, header + 16)[0]


def command(pte, code):
    """Where the first command with this code is."""
    start, size = block(pte, b"cmd_data")
    at = start + 32  # Past the driver's actions.
    while (found := struct.unpack_from("<H", pte, at)[0]) != code:
        at += 8 if found & 0x4000 else 4
        assert at < start + size
    return at


def constant(pte, share):
    start, size = block(pte, b"weight_data")
    return start + int(size * share)


# Each with its exit status: 1 for wrong outputs, and 3 for a run that stops.
DAMAGE = {
    "bias": (lambda pte: constant(pte, 0) + 1, 1),
    "weights": (lambda pte: constant(pte, 0.5), 3),
    "input's address": (lambda pte: command(pte, 0x4000) + 6, 3),
    "convolution's code": (lambda pte: command(pte, 0x0002), 3),
}


def judged_by(folder):
    return *U55, "--input", INPUTS, "--expect", folder / "outputs.npz", "--min-sqnr", 200


def test_a_finished_program_is_held_to_expected_outputs(daemon, ran):
    _, folder = ran
    report = daemon.report("run", folder / "model.pte", *judged_by(folder))
    assert report["verdict"]["status"] == "PASSED"


@pytest.mark.parametrize("part", DAMAGE)
def test_damage_fails_the_job(daemon, ran, tmp_path, part):
    _, folder = ran
    pte = bytearray((folder / "model.pte").read_bytes())
    find, status = DAMAGE[part]
    pte[find(pte)] ^= 0x48
    (tmp_path / "model.pte").write_bytes(pte)
    daemon.paddock("run", tmp_path / "model.pte", *judged_by(folder), status=status)


def test_calibration_quantizes_what_an_export_left_in_float(daemon, tmp_path):
    net = Network(1, 4, 6, 6, quantized=True)
    x = net.conv(net.start, 4, 3)
    gate = net.call("aten.sigmoid.default", x.shape, self_=x)
    net.conv(net.observe(net.call("aten.mul.Tensor", x.shape, self_=gate, other=net.start)), 4, 1)
    model, *inputs = save(net, tmp_path)
    assert not on_npu_alone(daemon.report("compile", model, *U55))
    report = daemon.report("run", model, *inputs, "--calibration", inputs[1], *U55)
    assert on_npu_alone(report) and report["output_check"]["passed"]


def test_a_models_own_argmax_stays_on_the_u55(daemon, tmp_path):
    net = Network(1, 16, quantized=True)
    net.call("aten.argmax.default", (1,), "int64", self_=net.linear(net.start, 200), dim=1)
    report = daemon.report("run", *save(net, tmp_path), *U55)
    assert on_npu_alone(report) and report["output_check"]["passed"]


def test_a_program_without_an_npu_runs_too(daemon, tmp_path):
    archive = Archive(2, 3)
    archive.call("aten.tanh.default", (2, 3), self_=archive.input)
    model, *inputs = save(archive, tmp_path)
    daemon.paddock("compile", model, "--target", "portable", "--out", tmp_path)
    report = daemon.report("run", tmp_path / "model.pte", *inputs, *U55, "--out", tmp_path / "run")
    expected = np.tanh(np.load(inputs[1])["input_0"])
    np.testing.assert_allclose(np.load(tmp_path / "run/outputs.npz")["output_0"], expected, 1e-6)
    assert report["verdict"]["status"] == "PARTLY_CHECKED"
