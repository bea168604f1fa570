"""--state feeds an output back to an input, in every format."""

from pathlib import Path

import numpy as np
import pytest

from onnx_models import normal, parse, save
from programs import read_arrays, write_arrays
from tflite_models import Graph

# Its first input is the state, which leaves its batch open under no name.
SUMMING = parse("""model (float[2,?] total, float[n,2] x) => (float[2,?] next, float[n,2] y) {
    columns = Transpose (x)
    next = Add (total, columns)
    y = Transpose (total)
}""")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(daemon):
    """Returns the report and the outputs."""

    def run(model, inputs, *options):
        write_arrays(Path("inputs.npz"), "input", inputs)
        given = "--input", "inputs.npz", "--out", "out"
        report = daemon.report("run", model, *given, *options)
        return report, read_arrays(Path("out/outputs.npz"), "output")

    return run


@pytest.mark.parametrize("pair", ["total=next", "input_0=output_0"])
@pytest.mark.parametrize("target", ["cortex-m55", "TOSA-1.0+FP"])
def test_the_state_starts_as_zeros_and_leaves_the_signature(run, pair, target):
    x = normal(4, 3, 2)
    report, (y,) = run(save(SUMMING, Path("model.onnx")), [x], "--state", pair, "--target", target)
    np.testing.assert_allclose(y, np.cumsum(x, 0) - x, atol=1e-6)
    assert [port["name"] for port in report["inputs"] + report["outputs"]] == ["x", "y"]
    assert any("total open, so it was taken to be [2,3]" in note for note in report["notes"])


def test_what_the_model_assumes_of_a_state_is_checked(run, daemon):
    model = parse(
        """model (float[3] x, int64 index) => (float y, int64 next) {
            y = Gather (x, index)
            next = Add (index, one)
        }""",
        one=np.int64(1),
    )
    path, x = save(model, Path("model.onnx")), normal(4, 3)
    np.testing.assert_array_equal(run(path, [x[:3]], "--state", "index=next")[1][0], x.diagonal())
    write_arrays(Path("more.npz"), "input", [x])
    refused = daemon.paddock("run", path, "--state", "index=next", "--input", "more.npz", status=2)
    assert "an index is outside" in refused.stderr


@pytest.mark.parametrize(
    ("dtype", "scale", "target"),
    [("int8", 0.5, "cortex-m55"), ("int8", 1, "ethos-u55-128"), ("uint8", 1, "cortex-m4")],
)
def test_a_quantized_state_keeps_what_it_stands_for(run, dtype, scale, target):
    g = Graph()
    x, total = g.input((1, 4), dtype, 1, 0, name="x"), g.input((1, 4), dtype, 1, 7, name="total")
    sums = [g.like(x, name="y"), g.tensor((1, 4), dtype, scale, 7 if scale == 1 else -9, "next")]
    g.outputs = [g.op("ADD", [x, total], each) for each in sums]
    steps = np.arange(12, dtype=dtype).reshape(3, 1, 4)
    _, (y,) = run(
        g.save(Path("model.tflite")), [steps], "--state", "total=next", "--target", target
    )
    np.testing.assert_array_equal(y, np.cumsum(steps, 0))


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["next=total"], "names the input next, but the model's are total, x"),
        (["total=sum"], "names the output sum, but the model's are next, y"),
        (["total=y"], "y is float32[3,2], and cannot be fed back to the input total"),
        (["total=next", "input_0=next"], "total is made a state twice"),
        (["total=next", "x=y"], "leaves the model no output"),
    ],
)
def test_a_wrong_pair_is_refused(daemon, pairs, cause):
    options = [word for pair in pairs for word in ("--state", pair)]
    model = save(SUMMING, Path("model.onnx"))
    refused = daemon.paddock("compile", model, "--shape", "x=3,2", *options, status=2)
    assert cause in " ".join(refused.stderr.split())
