"""The signal operators give the very integers of TensorFlow Lite Micro, call after call."""

import os
import wave
from pathlib import Path

import numpy as np
import pytest
from tflite_micro import runtime

from programs import write_arrays
from stock import run_stock
from test_tflite import SEEDS, assert_same, saved
from tflite_signal import CASES, graph_of, loud_and_quiet

CALLS = 12
# One for each instruction set.
CORES = "cortex-m55", "cortex-m4", "cortex-m3", "cortex-m0plus"
# The folder examples/micro_speech of TFLM's sources.
MICRO_SPEECH = os.environ.get("PADDOCK_MICRO_SPEECH")
needs_micro_speech = pytest.mark.skipif(not MICRO_SPEECH, reason="PADDOCK_MICRO_SPEECH is not set")


def check(paddock, graph, target):
    model, inputs, expected = saved(graph, paddock.scratch, CALLS)
    results = paddock.run(model, "--target", target, "--input", inputs)
    assert_same(graph, results.outputs, expected)
    return results.report


@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_operators(paddock, seed):
    check(paddock, graph_of(list(CASES), seed), CORES[seed % len(CORES)])


@pytest.mark.parametrize("seed", SEEDS[1:])
@pytest.mark.parametrize("name", CASES)
def test_operators_on_portable_kernels(paddock, name, seed):
    graph = graph_of([name], seed)
    model, inputs, expected = saved(graph, paddock.scratch, CALLS)
    assert_same(graph, run_stock(paddock, model, inputs), expected)


@pytest.mark.parametrize("target", ["ethos-u55-128", "TOSA-1.0+INT+FP+int16"])
def test_a_front_end_falls_back_beside_a_delegate(paddock, target):
    assert check(paddock, graph_of(["front_end"]), target)["graph"]["fallback_ops"]


def frames_of(name):
    with wave.open(str(Path(MICRO_SPEECH, "testdata", f"{name}_1000ms.wav"))) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
    return np.lib.stride_tricks.sliding_window_view(samples, 480)[::320, None]


def output_of(paddock, model, inputs, *options):
    write_arrays(paddock.scratch / "inputs.npz", "input", [inputs])
    path = Path(MICRO_SPEECH, "models", model)
    return paddock.run(path, "--input", paddock.scratch / "inputs.npz", *options).outputs[0]


@needs_micro_speech
@pytest.mark.parametrize("core", [*CORES, "cortex-m7", "cortex-m33", "cortex-m85"])
@pytest.mark.parametrize("dtype", ["int8", "float"])
def test_published_preprocessors(paddock, dtype, core):
    model = f"audio_preprocessor_{dtype}.tflite"
    made_up = loud_and_quiet(np.random.default_rng(0), (60, 1, 480), "int16")
    frames = np.concatenate([*map(frames_of, ["silence", "yes", "noise", "no"]), made_up])
    interpreter = runtime.Interpreter.from_file(str(Path(MICRO_SPEECH, "models", model)))
    outputs = output_of(paddock, model, frames, "--target", core)
    for frame, ours in zip(frames, outputs, strict=True):
        interpreter.set_input(frame, 0)
        interpreter.invoke()
        np.testing.assert_array_equal(ours, interpreter.get_output(0))


@needs_micro_speech
def test_the_published_features_tell_yes_from_no(paddock):
    names = "silence", "yes", "no"
    features = [output_of(paddock, "audio_preprocessor_int8.tflite", frames_of(n)) for n in names]
    scores = output_of(paddock, "micro_speech_quantized.tflite", np.reshape(features, (3, 1, -1)))
    classes = "silence", "unknown", "yes", "no"
    assert tuple(classes[row.argmax()] for row in scores) == names
