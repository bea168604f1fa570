"""Silero VAD's published files run with their state, and agree with its own runtime on speech."""

import wave
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.signal import decimate
from silero_vad.sequence_vad import RATE_CONFIG, SileroVADSequence, frame_blocks
from silero_vad.utils_vad import OnnxWrapper

FILES = resources.files("silero_vad.data")
SPEECH = Path("/usr/share/pocketsphinx/test/data")
STREAMING = "--state", "state=stateN"

pytestmark = pytest.mark.filterwarnings("ignore:This model support only")


def stream(names, rate):
    """Utterances at two volumes, with half a second of faint noise before each."""
    parts = []
    for index, name in enumerate(names):
        with wave.open(str(SPEECH / name)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        parts += [np.zeros(8000), samples / 32768 * (1, 0.3)[index % 2]]
    audio = np.concatenate(parts)
    audio += np.random.default_rng(0).normal(0, 3e-4, len(audio))
    audio = audio if rate == 16000 else decimate(audio, 16000 // rate)
    frame = RATE_CONFIG[rate][0]
    return audio[: len(audio) // frame * frame].astype(np.float32)


def unheard(rate):
    return stream(["cards/001.wav", "cards/003.wav"], rate)


def save_calls(path, audio, rate):
    """As Silero's runtime does, each call gets the end of the last frame before its own."""
    frames = np.stack(list(frame_blocks(audio, *RATE_CONFIG[rate], 1)))
    np.savez(path, input=frames, sr=np.full(len(frames), rate))
    return path


def run_stream(paddock, name, rate, *options):
    """Paddock's probabilities, and Silero's."""
    audio, runtime = unheard(rate), OnnxWrapper(str(FILES / name))
    frames = torch.from_numpy(audio).split(RATE_CONFIG[rate][0])
    expected = np.array([runtime(frame, rate).item() for frame in frames])
    assert 0.2 < np.mean(expected > 0.5) < 0.8
    inputs = save_calls(paddock.scratch / "inputs.npz", audio, rate)
    results = paddock.run(FILES / name, *STREAMING, "--input", inputs, *options)
    assert results.report["output_check"]["passed"]
    assert [port["name"] for port in results.report["inputs"]] == ["input", "sr"]
    (probabilities,) = results.outputs
    return probabilities.ravel(), expected


@pytest.mark.parametrize(
    ("name", "rate"),
    [("silero_vad.onnx", 16000), ("silero_vad.onnx", 8000), ("silero_vad_16k_op15.onnx", 16000)],
)
def test_a_stream_of_frames(paddock, name, rate):
    np.testing.assert_allclose(*run_stream(paddock, name, rate, "--target-calls", 30), atol=1e-4)


def test_quantized(paddock):
    heard = stream(["cards/002.wav", "cards/004.wav", "cards/005.wav"], 16000)
    samples = save_calls(paddock.scratch / "calibration.npz", heard, 16000)
    ours, theirs = run_stream(paddock, "silero_vad.onnx", 16000, "--calibration", samples)
    assert np.mean((ours > 0.5) == (theirs > 0.5)) > 0.97
    assert np.abs(ours - theirs).mean() < 0.02


def test_blocks_of_frames(paddock):
    model, frames = FILES / "silero_vad_16k_sequence.onnx", 34
    audio = unheard(16000)[: 3 * frames * 512]
    expected = SileroVADSequence(str(model), max_frames=frames).audio_forward(audio)
    inputs = paddock.scratch / "inputs.npz"
    np.savez(inputs, input=np.stack(list(frame_blocks(audio, 512, 64, frames))))
    states = "--state", "h=hn", "--state", "c=cn"
    results = paddock.run(model, *states, "--input", inputs, "--target-calls", 2)
    assert results.report["output_check"]["passed"]
    np.testing.assert_allclose(results.outputs[0].ravel(), expected, atol=1e-4)
