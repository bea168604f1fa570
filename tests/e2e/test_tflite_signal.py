"""TFLM's signal operators through the CLI. The conformance tests hold their results to TFLM."""

import numpy as np
import pytest

from programs import read_arrays, write_arrays
from tflite_signal import SignalGraph, graph_of


def outputs_on(daemon, graph, inputs, folder, target):
    write_arrays(folder / "inputs.npz", "input", inputs)
    model = graph.save(folder / "model.tflite")
    daemon.report(
        "run", model, "--input", folder / "inputs.npz", "--out", folder / target, "--target", target
    )
    return read_arrays(folder / target / "outputs.npz", "output")


def test_frames_add_up_to_the_stream_that_they_were_cut_from(daemon, tmp_path):
    g = SignalGraph()
    frames, _ = g.framer(g.samples(32), 64, 32, prefill=True)
    frames = g.windowed(frames, g.shorts(np.sin(np.pi * np.arange(64) / 64) ** 2 * 2**14), 14)
    spectra = g.transform("Rfft", frames, 64)
    g.outputs = [spectra, g.overlap_add(frames, 32)]
    stream = (20000 * np.cos(2 * np.pi * 8 / 64 * np.arange(160))).astype(np.int16).reshape(5, 32)
    spectra, added = outputs_on(daemon, g, [stream], tmp_path, "cortex-m4")
    np.testing.assert_allclose(added[1:], stream[:-1], atol=4)
    magnitudes = np.hypot(*spectra[-1].reshape(-1, 2).T)
    np.testing.assert_allclose(magnitudes[6:11], [0, 2500, 5000, 2500, 0], atol=4)


def test_an_npu_gives_the_features_of_a_cpu(daemon, tmp_path):
    g = graph_of(["front_end"])
    inputs = g.calls(5)
    on_cpu, on_npu = (
        outputs_on(daemon, g, inputs, tmp_path, t) for t in ("cortex-m55", "ethos-u85-256")
    )
    assert on_cpu[0].any()
    np.testing.assert_array_equal(on_npu[0], on_cpu[0])


def unsigned_maximum(g):
    x = g.words(4)
    return g.cast(g.op("MAXIMUM", [x, x], g.like(x)), "int32")


REFUSED = {
    "MAXIMUM at t2: it has no kernel for uint32": unsigned_maximum,
    "t1 is uint32, which a model's inputs and outputs cannot be": lambda g: g.words(4),
    "CAST at t8: it has no kernel for uint64": lambda g: g.cast(
        g.filter_bank(g.words(20), 3, 9), "int32"
    ),
    "fft_length is 28, but must be even": lambda g: g.transform("Rfft", g.samples(28), 28),
    "its rows are longer than fft_length": lambda g: g.transform("Rfft", g.samples(40), 32),
    "its option shift is 40": lambda g: g.windowed(g.samples(4), g.samples(4), 40),
    "the window does not divide the signal": lambda g: g.windowed(g.samples(4), g.samples(3), 1),
    "its option end_index is 9": lambda g: g.signal(
        "Energy", [g.samples(8)], g.tensor((4,), "uint32"), start_index=0, end_index=9
    ),
    "its input 0 must be uint32": lambda g: g.log(g.samples(4, dtype="int32"), 64, 0),
    "fewer than 125 gains": lambda g: g.pcan(g.words(4), g.words(4), np.zeros(9), 6),
    "it lacks the option delay_length": lambda g: g.signal(
        "Delay", [g.samples(4)], g.tensor((4,), "int16")
    ),
    "frame_step does not divide its input": lambda g: g.framer(g.samples(7), 4, 2, True)[0],
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(daemon, tmp_path, message):
    g = SignalGraph()
    g.outputs = [REFUSED[message](g)]
    done = daemon.paddock("compile", g.save(tmp_path / "model.tflite"), status=2)
    assert message in " ".join(done.stderr.split())
