"""Branches and loops on Cortex-M: what runs, what it takes, and what the report says of it."""

from pathlib import Path

import numpy as np
import pytest

from onnx_control_flow import NUMBERS, doubling, gated, keras_rnn
from onnx_models import normal, parse, save
from programs import read_arrays, write_arrays


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def job(model, *inputs):
    write_arrays(Path("inputs.npz"), "input", inputs)
    return "run", save(model, Path("model.onnx")), "--input", "inputs.npz", "--out", "out"


def outputs():
    return read_arrays(Path("out/outputs.npz"), "output")


def runs(profile, op):
    return [int(layer["runs"]) for layer in profile["layers"] if layer["op"] == op]


def test_the_figures_are_for_the_side_that_the_first_call_took(daemon):
    wide, narrow = (
        daemon.report(*job(gated(), normal(2, 1, 8), np.array([go, not go])))["profile"]
        for go in (True, False)
    )
    assert wide["path"] == ["The branch choice took its true side."]
    assert narrow["path"] == ["The branch choice took its false side."]
    assert (runs(wide, "CONV2D"), runs(narrow, "CONV2D")) == ([1, 1, 0, 0], [0, 0, 1, 1])
    assert (int(wide["macs"]), int(narrow["macs"])) == (2 * 8 * 512, 2 * 8 * 256)
    assert int(wide["instructions"]) > int(narrow["instructions"])
    assert all(layer["cycles"] == "0" for layer in narrow["layers"] if layer["runs"] == "0")


def test_the_text_and_the_summary_name_the_path_and_doubt_its_budget(daemon):
    options = "--budget", "cycles=1M", "--markdown", "summary.md"
    printed = daemon.paddock(*job(gated(), normal(1, 8), np.array(False)), *options).stdout
    for text in (printed, Path("summary.md").read_text()):
        assert "The branch choice took its false side." in text and "timed on one path" in text


@pytest.mark.parametrize(("start", "count"), [(1.0, 0), (0.125, 3)])
def test_each_iteration_counts(daemon, start, count):
    profile = daemon.report(*job(doubling(), np.full(4, start, np.float32)))["profile"]
    assert profile["path"] == [f"The loop repeat made {count} iterations."]
    assert runs(profile, "REPEAT") == [count] and outputs()[1] == count


def test_the_sides_share_memory(daemon):
    report = daemon.report("compile", save(gated(), Path("model.onnx")))
    buffers = report["memory"]["buffers"]
    narrow, wide = (
        sum(int(each["size_bytes"]) for each in buffers if each["name"].startswith(side))
        for side in ("narrow", "wide")
    )
    assert 4 * 256 <= narrow < wide
    assert int(report["memory"]["regions"][0]["used_bytes"]) < narrow + wide
    assert report["profile"]["path"] == ["Both sides of the branch choice count once."]


def test_a_longer_loop_takes_no_more_flash(daemon):
    def size(steps):
        daemon.report("compile", save(keras_rnn(steps), Path("model.onnx")), "--out", "out")
        return Path("out/model.pte").stat().st_size

    assert size(100) == size(10_000)


@pytest.mark.parametrize(
    ("risk", "bad", "good", "value"),
    [("Gather (table, k)", 1000, 1, 7), ("Div (twelve, k)", 0, 3, 4)],
    ids=["index", "divisor"],
)
def test_what_the_model_skips_cannot_fail(daemon, risk, bad, good, value):
    """Equal nodes of two branches are one node, and a loop computes such a one before it starts."""

    def branch(result, condition):
        return f"""{result} = If ({condition}) <
            then_branch = yes_{result} () => (int64 t{result}) {{ t{result} = {risk} }},
            else_branch = no_{result} () => (int64 f{result}) {{ f{result} = Identity (zero) }}>"""

    model = parse(
        f"""model (int64 k, bool p, bool q, int64 count) => (int64 a, int64 b, int64 total) {{
            {branch("a", "p")}
            {branch("b", "q")}
            total = Loop (count, yes, zero) <body = step (int64 i, bool go, int64 sum) => (
                bool again, int64 next
            ) {{
                again = Identity (go)
                term = {risk}
                next = Add (sum, term)
            }}>
        }}""",
        table=np.array([5, 7]),
        twelve=np.int64(12),
        **NUMBERS,
    )
    calls = (bad, False, False, 0), (good, True, False, 2), (good, False, True, 0)
    inputs = [np.array(column) for column in zip(*calls, strict=True)]
    assert daemon.report(*job(model, *inputs), "--target-calls", "all")["output_check"]["passed"]
    np.testing.assert_array_equal(outputs(), value * np.array([[0, 1, 0], [0, 0, 1], [0, 2, 0]]))
    daemon.paddock(*job(model, *map(np.array, (bad, False, True, 0))), status=2)


def test_calibration_says_which_side_no_sample_took(daemon):
    write_arrays(Path("samples.npz"), "input", [normal(16, 1, 8), np.full(16, True)])
    arguments = job(gated(), normal(1, 8, seed=1), np.array(False))
    report = daemon.report(*arguments, "--calibration", "samples.npz", "--min-sqnr", "25")
    assert any("No calibration sample takes the path to narrow" in n for n in report["notes"])
