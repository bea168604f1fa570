"""What the report says of branches and loops on an Ethos-U."""

import numpy as np
import pytest

from programs import write_arrays
from tflite_control_flow import branch, keras_rnn, loop_on_the_data
from tflite_models import RandomGraph

U55, U85 = "ethos-u55-128", "ethos-u85-256"


def saved(build, folder):
    g = RandomGraph(0, "int8")
    g.outputs = build(g)
    return g.save(folder / "model.tflite")


def run(daemon, model, target, *inputs):
    write_arrays(model.with_name("inputs.npz"), "input", inputs)
    report = daemon.report(
        "run", model, "--target", target, "--input", model.with_name("inputs.npz")
    )
    assert report["execution"]["driver"] == "ethos-u-emulator" and report["output_check"]["passed"]
    profile = report["profile"]
    assert profile["complete"]
    assert int(profile["cycles"]) == sum(int(each.get("cycles", 0)) for each in profile["layers"])
    return profile


def products(profile):
    """The layers that multiply, all of which must be on the NPU."""
    layers = [layer for layer in profile["layers"] if layer["op"] in ("CONV2D", "MATMUL")]
    assert layers and all(layer["kernel"] == "ethos-u" for layer in layers)
    return layers


def npu_cycles(profile):
    return int(profile["cycles"]) - int(profile.get("cpu_cycles", 0))


def codes(*shape):
    return np.random.default_rng(0).integers(-128, 128, shape, dtype=np.int8)


def test_the_figures_are_for_the_side_that_ran(daemon, tmp_path):
    def gated(g):
        x, go = g.x(1, 8), g.input((1,), "bool")
        sides = (lambda s, x: [s.dense(s.dense(x, 64), 8)]), (lambda s, x: [s.dense(x, 8)])
        return branch(g, go, [x], [x], *sides)

    model = saved(gated, tmp_path)
    large, small = (run(daemon, model, U55, codes(1, 8), np.array([go])) for go in (True, False))
    assert "true side" in large["path"][0] and "false side" in small["path"][0]
    assert [int(layer["runs"]) for layer in products(small)] == [0, 0, 1]
    assert (int(large["macs"]), int(small["macs"])) == (2 * 8 * 64, 8 * 8)
    assert npu_cycles(large) > npu_cycles(small) > 0

    report = daemon.report("compile", model, "--target", U55, "--budget", "cycles=1G", status=1)
    assert not report["budgets"][0]["passed"] and not report["profile"]["complete"]
    assert npu_cycles(report["profile"]) <= npu_cycles(small)
    assert any("no model_vela.tflite" in note for note in report["notes"])


def test_each_iteration_counts(daemon, tmp_path):
    model = saved(loop_on_the_data, tmp_path)
    one, two, four = (run(daemon, model, U85, codes(1, 8), np.int32(n)) for n in (1, 2, 4))
    assert [int(products(each)[0]["runs"]) for each in (one, two, four)] == [1, 2, 4]
    for cycles in (npu_cycles, lambda profile: int(profile["cpu_cycles"])):
        each = cycles(two) - cycles(one)
        assert each > 0 and cycles(four) - cycles(one) == pytest.approx(3 * each, rel=0.02)
    copies = [layer for layer in one["layers"] if layer["op"] in ("COPY", "REPEAT")]
    assert copies and all(int(layer["cycles"]) > 0 for layer in copies)


def test_a_condition_on_the_cpu_leaves_the_body_on_the_npu(daemon, tmp_path):
    """The two subgraphs have tensors of one name."""
    profile = run(daemon, saved(loop_on_the_data, tmp_path), U55, codes(1, 8), np.int32(0))
    assert [int(layer["runs"]) for layer in products(profile)] == [0]


@pytest.mark.parametrize("target", [U55, U85])
def test_a_long_sequence_is_a_loop_around_the_npu(daemon, tmp_path, target):
    model = saved(lambda g: keras_rnn(g, 200, returns_sequences=True), tmp_path)
    profile = run(daemon, model, target, codes(200, 1, 8), codes(1, 8))
    assert [int(layer["runs"]) for layer in products(profile)] == [200]
    (fetch,) = (layer for layer in profile["layers"] if "index_select" in layer["op"])
    assert int(fetch["cycles"]) / 200 < 200 * 8  # An item costs less than a pass over all of them.
    report = daemon.report("compile", model, "--target", target)
    assert report["graph"]["fallback_ops"] == []
    assert npu_cycles(report["profile"]) == npu_cycles(profile)
    assert not report["profile"]["complete"]
