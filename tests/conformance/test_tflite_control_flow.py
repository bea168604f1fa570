"""IF, WHILE and long LSTMs give the very integers of TensorFlow Lite Micro, and its floats."""

from functools import partial

import numpy as np
import pytest

import tflite_control_flow as models
from programs import write_arrays
from test_tflite import assert_same, build, litert, micro
from tflite_cases import lstm

CALLS = 6
MODELS = {
    "nested_branches": models.nested_branches,
    "loop_on_the_data": models.loop_on_the_data,
    "writes_variables": models.writes_variables,
    "keras_short": partial(models.keras_rnn, steps=5),
    "keras_long": partial(models.keras_rnn, steps=70),
    "long_lstm": partial(lstm, steps=70),
}


def check(paddock, function, dtype, *options, oracle=micro):
    graph = build([function], dtype, 0)
    inputs = graph.calls(CALLS)
    expected = [np.stack(column) for column in zip(*oracle(graph, inputs), strict=True)]
    write_arrays(paddock.scratch / "inputs.npz", "input", inputs)
    model = graph.save(paddock.scratch / "model.tflite")
    results = paddock.run(model, "--input", paddock.scratch / "inputs.npz", *options)
    assert_same(graph, results.outputs, expected)
    return results.report


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("name", MODELS)
def test_on_cortex_m(paddock, name, dtype):
    report = check(paddock, MODELS[name], dtype, "--target-calls", "all")
    assert report["output_check"]["passed"]
    assert len(report["profile"]["layers"]) < 70


def test_a_long_lstm_of_int16(paddock):
    check(paddock, MODELS["long_lstm"], "int16")


@pytest.mark.parametrize("steps", [5, 70])
def test_a_list_of_all_steps_agrees_with_litert(paddock, steps):
    function = partial(models.keras_rnn, steps=steps, returns_sequences=True)
    report = check(paddock, function, "float32", oracle=litert)
    assert "SCATTER" not in {layer["op"] for layer in report["profile"]["layers"]}


def test_a_counted_loop_is_unrolled_for_a_delegate(paddock):
    target = "--target", "TOSA-1.0+INT+int16+doubleround"
    graph = check(paddock, MODELS["keras_long"], "int8", *target)["graph"]
    assert (graph["partitions"], graph["fallback_ops"]) == (1, [])
