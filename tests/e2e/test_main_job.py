"""A PyTorch export in, a profile from a Cortex-M55 out."""

import json
import subprocess

import numpy as np
import pytest

from harness import EXAMPLE, INPUTS, MODEL, Daemon, finish, paddock, start


def outputs_in(folder):
    return np.load(folder / "outputs.npz")["output_0"]


def by_name(items):
    return {item["name"]: item for item in items}


@pytest.fixture(scope="module")
def baseline(daemon, tmp_path_factory):
    """The folder of a plain run."""
    out = tmp_path_factory.mktemp("baseline")
    daemon.paddock("run", MODEL, "--input", INPUTS, "--out", out)
    return out


def test_three_programs_and_qemu_agree_with_pytorch(tmp_path):
    with Daemon(tmp_path, "--workers", 0) as daemon:
        worker = start(
            "paddock-worker", "--server", daemon.address, "--name", "bench-1",
            stderr=subprocess.DEVNULL,
        )  # fmt: skip
        try:
            report = daemon.report(
                "run", MODEL, "--input", INPUTS, "--io", "int8", "--out", tmp_path
            )
        finally:
            worker.terminate()
            finish(worker, 0)

    assert (report["execution"]["driver"], report["execution"]["worker"]) == ("qemu", "bench-1")
    assert report["output_check"]["passed"]
    assert json.loads((tmp_path / "report.json").read_text()) == report
    assert (tmp_path / "model.pte").read_bytes()[4:8] == b"ET12"
    assert [edge["dtype"] for edge in report["inputs"] + report["outputs"]] == ["int8", "int8"]

    actual, expected = outputs_in(tmp_path), np.load(EXAMPLE / "expected.npz")["output_0"]
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    # PyTorch simulates int8 in float, so it may round a value to the next step.
    assert np.abs(actual - expected).max() <= 1.01 * report["outputs"][0]["scale"]
    assert actual.argmax() == expected.argmax()


def test_the_report_accounts_for_instructions_and_bytes(baseline):
    report = json.loads((baseline / "report.json").read_text())
    assert (report["graph"]["partitions"], report["graph"]["fallback_ops"]) == (1, [])

    profile = report["profile"]
    in_layers = sum(int(layer["instructions"]) for layer in profile["layers"])
    assert 0 < 0.9 * int(profile["instructions"]) <= in_layers <= int(profile["instructions"])
    assert {"QUANTIZE", "CONV2D", "DEPTHWISE_CONV2D", "DEQUANTIZE"} <= {
        layer["op"] for layer in profile["layers"]
    }
    stem = next(layer for layer in profile["layers"] if layer["op"] == "CONV2D")
    source = (EXAMPLE / stem["origin"]["file"]).read_text().splitlines()
    assert stem["origin"]["module"] == "stem"
    assert "self.stem(" in source[stem["origin"]["line"] - 1]
    assert int(stem["macs"]) == 12 * 16 * 32 * 6 * 4

    regions = by_name(report["memory"]["regions"])
    assert [regions[name]["mem_id"] for name in ("slow", "slow2", "fast")] == [1, 2, 3]
    assert "capacity_bytes" not in regions["slow"]
    assert 0 < int(regions["slow"]["observed_bytes"]) <= int(regions["slow"]["used_bytes"])
    assert int(report["memory"]["stack_bytes"]) > 0
    for buffer in report["memory"]["buffers"]:
        end = int(buffer["offset"]) + int(buffer["size_bytes"])
        assert end <= int(regions[buffer["region"]]["used_bytes"])


def test_a_compile_reports_no_figure_of_a_run(daemon, tmp_path):
    report = daemon.report("compile", MODEL, "--out", tmp_path)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["model.pte", "report.json"]
    assert "instructions" not in report["profile"]
    assert "stack_bytes" not in report["memory"]
    assert report["profile"]["cycle_source"] == "UNAVAILABLE"


def test_the_text_report_points_at_the_source(daemon):
    text = daemon.paddock("run", MODEL).stdout
    assert text.startswith("PASS (with caveats)  model.pt2 for cortex-m55")
    for phrase in ("counted by QEMU", "seeded inputs", "no limit set", "blocks.0.", "model.py:"):
        assert phrase in text
    assert "\033" not in text


@pytest.mark.parametrize(
    "flags",
    [
        "--io int8",
        "--no-saving all",
        "--region fast=8KiB",
        "--unplanned-inputs --unplanned-outputs",
        "--target TOSA-1.0+INT",
    ],
)
def test_options_do_not_change_the_outputs(daemon, baseline, tmp_path, flags):
    daemon.paddock("run", MODEL, "--input", INPUTS, "--out", tmp_path, *flags.split())
    assert np.array_equal(outputs_in(tmp_path), outputs_in(baseline))


@pytest.mark.parametrize(
    "save",
    [
        lambda file, x: np.savez_compressed(file, input_0=x),
        lambda file, x: np.savez(file, input_0=np.asfortranarray(x)),
        lambda file, x: np.savez(file, input_0=x.astype(">f4")),
        lambda file, x: np.savez(file, x),
        lambda file, x: np.save(file, x),
    ],
    ids=["compressed", "fortran", "big-endian", "positional", "npy"],
)
def test_inputs_may_be_saved_in_any_way(daemon, baseline, tmp_path, save):
    with (tmp_path / "arrays").open("wb") as file:
        save(file, np.load(INPUTS)["input_0"])
    daemon.paddock("run", MODEL, "--input", tmp_path / "arrays", "--out", tmp_path)
    assert np.array_equal(outputs_in(tmp_path), outputs_in(baseline))


def test_a_leading_axis_means_consecutive_calls(daemon, baseline, tmp_path):
    x = np.load(INPUTS)["input_0"]
    np.savez(tmp_path / "calls.npz", input_0=np.stack([-x, x]))
    daemon.paddock("run", MODEL, "--input", tmp_path / "calls.npz", "--out", tmp_path)
    first, second = outputs_in(tmp_path)
    assert np.array_equal(second, outputs_in(baseline))
    assert not np.array_equal(first, second)


def test_several_targets_give_a_folder_and_a_line_each(daemon, tmp_path):
    targets = ["TOSA-1.0+INT", "cortex-m55"]
    flags = [word for target in targets for word in ("--target", target)]
    lines = daemon.paddock("compile", *flags, MODEL, "--json", "--out", tmp_path).stdout
    assert [json.loads(line)["target"] for line in lines.splitlines()] == targets
    assert (tmp_path / "TOSA-1.0+INT" / "partition_0.tosa").exists()
    assert (tmp_path / "cortex-m55" / "model.pte").exists()


def test_a_target_file_and_placements_steer_the_plan(daemon, tmp_path):
    regions = [{"name": "psram", "capacity": "1MiB"}]
    board = tmp_path / "board.json"
    board.write_text(json.dumps({"name": "board", "extends": "cortex-m55", "regions": regions}))
    report = daemon.report("compile", MODEL, "--target-file", board, "--place", "stem=psram@0x100")
    assert report["target"] == "board"
    placed = [buffer for buffer in report["memory"]["buffers"] if buffer["region"] == "psram"]
    assert (placed[0]["origin"]["module"], placed[0]["offset"]) == ("stem", "256")


def test_the_ir_is_shown_or_saved(daemon, tmp_path):
    shown = daemon.paddock("compile", MODEL, "--dump-ir").stdout
    daemon.paddock("compile", MODEL, "--dump-ir", "--out", tmp_path)
    stages = list((tmp_path / "ir").iterdir())
    assert len(stages) > 1
    assert all(stage.read_text() in shown for stage in stages)
    assert daemon.report("compile", MODEL, "--dump-ir")["model"] == "model.pt2"


def test_budgets_pass_at_the_figure_and_fail_below_it(daemon, tmp_path):
    report = daemon.report("run", MODEL)
    figures = {
        "instructions": int(report["profile"]["instructions"]),
        "slow": int(by_name(report["memory"]["regions"])["slow"]["used_bytes"]),
    }
    for name, figure in figures.items():
        daemon.paddock("run", MODEL, "--budget", f"{name}={figure}")
        out = tmp_path / name
        below = "--budget", f"{name}={figure - 1}", "--no-saving", "split"
        over = daemon.paddock("run", MODEL, *below, "--out", out, status=1)
        assert over.stdout.startswith("FAIL")
        assert name in over.stderr
        assert not json.loads((out / "report.json").read_text())["budgets"][0]["passed"]


def test_a_figure_that_was_not_obtained_passes_no_budget(daemon):
    report = daemon.report("compile", MODEL, "--budget", "instructions=1G", status=1)
    assert "actual" not in report["budgets"][0]


def test_a_misfit_names_the_region_and_the_tensors(daemon):
    refusal = daemon.paddock("compile", MODEL, "--region", "slow=1KiB", status=1).stderr
    assert "slow" in refusal
    assert "model.py:" in refusal


def test_targets_are_listed():
    assert "cortex-m55" in paddock("targets").stdout
    lines = paddock("targets", "--json").stdout.splitlines()
    assert "cortex-m55" in [json.loads(line)["name"] for line in lines]
