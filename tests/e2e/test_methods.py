"""Models with several methods that share a state, from the archive to the bundle."""

import subprocess

import numpy as np
import pytest

from archives import write_archive
from harness import paddock
from method_models import FIRST, MIX, method_entries, save_methods, simulate
from programs import TIMEOUT_S

CALLS = ["step", "step", "read", "reset", "step", "write", "step", "look", "read"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    inputs, outputs = simulate(CALLS)
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **outputs)
    np.savez(folder / "samples.npz", **simulate(CALLS * 6)[0])
    return save_methods(folder / "model.pt2"), folder


def run(daemon, files, out, *flags):
    model, folder = files
    data = ("--input", folder / "inputs.npz", "--expect", folder / "expected.npz")
    return daemon.report("run", model, *data, "--out", out, *flags)


def assert_right(folder, tolerance):
    expected = simulate(CALLS)[1]
    with np.load(folder / "outputs.npz") as outputs:
        assert sorted(outputs) == sorted(expected)
        for key, rows in expected.items():
            np.testing.assert_allclose(outputs[key], rows, atol=tolerance, err_msg=key)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--target", "cortex-m0plus", "--unplanned-inputs", "--unplanned-outputs"],
        ["--region", "fast=1KiB", "--main-method", "read"],
        ["--target", "TOSA-1.0+FP"],
    ],
    ids=" ".join,
)
def test_the_state_carries_from_method_to_method(daemon, files, tmp_path, flags):
    report = run(daemon, files, tmp_path, *flags)
    assert_right(tmp_path, 1e-5)
    assert report["compiler_check"]["passed"]
    assert report["methods"][0]["name"] == ("read" if "--main-method" in flags else "step")
    assert {each["name"]: each["calls"] for each in report["methods"]} == {
        name: CALLS.count(name) for name in CALLS
    }
    if report["execution"]["driver"] != "host":
        assert report["verdict"]["status"] == "PASSED"
        assert report["execution"]["target_calls"] == len(CALLS)


@pytest.mark.parametrize("target", ["cortex-m55", "ethos-u55-128"])
@pytest.mark.parametrize("io", ["float", "int8"])
def test_a_quantized_state_has_one_scale(daemon, files, tmp_path, target, io):
    samples = ("--calibration", files[1] / "samples.npz", "--precision", "int8")
    report = run(daemon, files, tmp_path, "--target", target, "--io", io, *samples)
    assert_right(tmp_path, 0.15)
    assert report["output_check"]["passed"]
    accuracy = {each["name"]: each["sqnr_db"] for each in report["accuracy"]["outputs"]}
    assert sorted(accuracy) == ["look.output_0", "read.output_0", "step.output_0"]
    assert min(accuracy.values()) > 25
    assert not any(each["graph"]["fallback_ops"] for each in report["methods"])


def test_the_report_has_the_cost_of_each_method(daemon, files, tmp_path):
    report = run(daemon, files, tmp_path)
    methods = {each["name"]: each for each in report["methods"]}
    step, reset = methods["step"], methods["reset"]
    assert (reset["inputs"], reset["outputs"]) == ([], [])
    assert (report["inputs"], report["outputs"]) == (step["inputs"], step["outputs"])
    assert report["profile"] == step["profile"]
    assert 0 < int(reset["profile"]["cycles"]) < int(methods["look"]["profile"]["cycles"])
    assert int(methods["look"]["profile"]["cycles"]) < int(step["profile"]["cycles"])

    def used(owner):
        return int(owner["memory"]["regions"][0]["used_bytes"])

    assert used(report) == max(map(used, methods.values()))
    text = daemon.paddock("show", tmp_path / "report.json").stdout
    assert "one call of step" in text
    assert f"{int(reset['profile']['cycles']):,}" in text


def test_other_methods_cost_the_main_one_nothing(daemon, files, tmp_path):
    forward = {
        key.replace("step.json", "model.json").replace("/step_", "/model_"): each
        for key, each in method_entries("step").items()
    }
    alone = daemon.report("run", write_archive(tmp_path / "alone.pt2", forward))
    among = daemon.report("run", files[0])
    assert alone["methods"] == []
    assert alone["profile"]["instructions"] == among["profile"]["instructions"]
    assert alone["memory"]["buffers"][-1]["offset"] == among["memory"]["buffers"][-1]["offset"]
    assert all(each["target_calls"] > 0 for each in among["methods"])


def test_equal_weights_are_stored_once(daemon, tmp_path):
    def constants(*names):
        model = save_methods(tmp_path / "model.pt2", names)
        return int(daemon.report("compile", model)["memory"]["constant_bytes"])

    assert constants("step", "read") - constants("step") < FIRST.nbytes
    assert constants("step", "look") - constants("step", "read") < MIX.nbytes


def test_a_file_without_a_sequence_calls_the_main_method(daemon, tmp_path):
    inputs, outputs = simulate(["step"] * 20)
    np.savez(tmp_path / "steps.npz", input_0=inputs["step.input_0"])
    model = save_methods(tmp_path / "model.pt2", ("reset", "step"))
    data = ("--input", tmp_path / "steps.npz", "--calibration", tmp_path / "steps.npz")
    report = daemon.report("run", model, *data, "--out", tmp_path / "out")
    with np.load(tmp_path / "out/outputs.npz") as file:
        np.testing.assert_allclose(file["output_0"], outputs["step.output_0"], atol=0.15)
    assert any("No call was to the method reset" in gap for gap in report["verdict"]["unchecked"])
    assert int(report["methods"][1]["profile"]["cycles"]) > 0


@pytest.mark.parametrize(
    ("flag", "arrays", "message"),
    [
        ("--input", {"calls": ["stop"]}, "'stop', which is no method"),
        ("--input", {"calls": [1, 0]}, "holds no list of names"),
        ("--input", {"calls": ["reset"]}, "none of the calls returns anything"),
        ("--input", {"calls": ["step"] * 2, "step.x": FIRST}, "names step 2 times"),
        ("--input", {"input_0": FIRST, "write.x": FIRST}, "nothing says when it is called"),
        ("--calibration", {"input_0": FIRST}, "no sample calls the method look"),
    ],
)
def test_bad_calls_are_refused(daemon, files, tmp_path, flag, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    refusal = daemon.paddock("run", files[0], flag, tmp_path / "bad.npz", status=2)
    assert message in " ".join(refusal.stderr.split())


def test_bad_models_are_refused(daemon, files, tmp_path):
    differing = write_archive(
        tmp_path / "bad.pt2", method_entries("step") | method_entries("read", FIRST + 1)
    )
    assert "different values" in daemon.paddock("compile", differing, status=2).stderr
    refusal = daemon.paddock("compile", files[0], "--main-method", "stop", status=2)
    assert "no method stop" in refusal.stderr
    refusal = daemon.paddock("compile", files[0], "--state", "x=output_0", status=2)
    assert "Keep the state in a buffer" in refusal.stderr


def test_a_misfit_names_its_method(daemon, files):
    flags = ("--region", "slow=1KiB", "--main-method", "reset")
    report = daemon.report("compile", files[0], *flags, status=1)
    assert any("which does not fit" in note for note in report["notes"])
    assert any(remedy["fits"] for remedy in report["misfit"]["remedies"])


def test_a_shared_plan_is_not_made_again(daemon, files, tmp_path):
    daemon.paddock("compile", files[0], "--target", "portable", "--out", tmp_path)
    refusal = paddock("plan", tmp_path / "model.pte", "--out", tmp_path / "new.pte", status=2)
    assert "share their state" in refusal.stderr


@pytest.mark.parametrize("flags", [[], ["--unplanned-inputs", "--unplanned-outputs"]])
def test_the_bundles_example_runs_each_method(daemon, files, tmp_path, flags):
    report = run(daemon, files, tmp_path, "--emit", "c", *flags)
    build = tmp_path / "build"

    def cmake(*arguments):
        done = subprocess.run(
            ["cmake", *arguments], capture_output=True, text=True, timeout=TIMEOUT_S, check=True
        )
        return done.stdout

    cmake("-GNinja", "-S", tmp_path / "c/example", "-B", build, "--toolchain=gcc.cmake")
    inputs = simulate(CALLS)[0]
    (build / "calls.txt").write_text("\n".join(inputs.pop("calls")))
    for key, rows in inputs.items():
        (build / f"{key}.bin").write_bytes(np.stack(rows).tobytes())
    printed = cmake("--build", build, "--target", "run")
    assert "warning" not in printed.replace("warning: nic", "")
    with np.load(tmp_path / "outputs.npz") as outputs:
        for key in outputs:
            assert (build / f"{key}.bin").read_bytes() == outputs[key].tobytes()
    counted = int(printed.partition("step: ")[2].split()[0])
    assert counted == pytest.approx(int(report["profile"]["instructions"]), rel=0.02)
