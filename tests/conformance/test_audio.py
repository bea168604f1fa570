"""Audio front ends from PyTorch, torchaudio, ONNX and TFLite, in float and quantized."""

import subprocess
import sys
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter

from programs import ROOT, read_arrays, write_arrays
from reference import Program
from tflite_models import Graph

# The wheel's own library needs CUDA, and none of these transforms calls it.
sys.modules["torchaudio._extension"] = mock.Mock(
    _IS_TORCHAUDIO_EXT_AVAILABLE=False, fail_if_no_align=lambda function: function
)
from torchaudio import transforms  # noqa: E402

SAMPLES = 1600
MEL = {"n_fft": 400, "hop_length": 160, "n_mels": 23}


class VocoderMel(torch.nn.Module):
    """With an epsilon under the root, as vocoders have it."""

    def __init__(self):
        super().__init__()
        self.spectrogram = transforms.Spectrogram(256, power=None)
        self.mel = transforms.MelScale(20, n_stft=129)

    def forward(self, audio):
        powers = torch.view_as_real(self.spectrogram(audio)).pow(2).sum(-1)
        return self.mel(torch.sqrt(powers + 1e-9)).clamp(min=1e-5).log()


class Loud(torch.nn.Module):
    """A threshold on magnitudes, and perhaps their powers beside them."""

    def __init__(self, adds_powers):
        super().__init__()
        self.spectrogram = transforms.Spectrogram(256, power=None)
        self.adds_powers = adds_powers

    def forward(self, audio):
        powers = torch.view_as_real(self.spectrogram(audio)).pow(2).sum(-1)
        sizes = powers.sqrt()
        return sizes * (sizes > 1e-3) + (powers if self.adds_powers else 0)


FRONT_ENDS = {
    "loud": lambda: Loud(adds_powers=False),
    "loud_and_powers": lambda: Loud(adds_powers=True),
    "vocoder_mel": VocoderMel,
    "spectrogram": lambda: transforms.Spectrogram(96, 80, 33, pad=5, power=1.0, normalized=True),
    "mel": lambda: transforms.MelSpectrogram(**MEL, norm="slaney", mel_scale="slaney"),
    "decibels": lambda: torch.nn.Sequential(
        transforms.MelSpectrogram(n_fft=512, win_length=480, n_mels=32), transforms.AmplitudeToDB()
    ),
    "mfcc": lambda: transforms.MFCC(n_mfcc=13, melkwargs=MEL),
    "log_mfcc": lambda: transforms.MFCC(n_mfcc=13, log_mels=True, melkwargs=MEL),
    "round_trip": lambda: torch.nn.Sequential(
        transforms.Spectrogram(128, power=None), transforms.InverseSpectrogram(128)
    ),
}


def pcm(peaks, seed):
    """A clip of gliding harmonics in noise for each peak, as a 16-bit microphone gives it."""
    random = np.random.default_rng(seed)
    seconds = np.arange(SAMPLES) / 16000
    clips = []
    for peak in peaks:
        phase = 2 * np.pi * random.uniform(100, 300) * (seconds + seconds**2)
        clip = sum(np.sin(k * phase) / k**1.5 for k in range(1, 20))
        clip = clip * np.hanning(SAMPLES) + random.normal(0, 0.01, SAMPLES)
        clips.append(np.rint(clip / np.abs(clip).max() * peak * 32768) / 32768)
    return np.array(clips, np.float32)[:, None]


CLIPS = pcm([0.9, 0.03, 0.001, 0], seed=1)


def sqnr_db(actual, expected):
    noise = np.square(actual - expected, dtype=np.float64).sum()
    return 10 * np.log10((np.square(expected, dtype=np.float64).sum() + 1e-30) / (noise + 1e-40))


def computing_layers(results):
    return [layer["op"] for layer in results.report["profile"]["layers"] if int(layer["macs"])]


def fixed_point_transforms(results):
    layers = results.report["profile"]["layers"]
    return [layer["op"] for layer in layers if layer.get("kernel", "").endswith("fourier")]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Gives a front end's file, and its results for CLIPS. Beside it are inputs and samples."""
    folder = tmp_path_factory.mktemp("audio")
    write_arrays(folder / "inputs.npz", "input", [CLIPS])
    write_arrays(folder / "samples.npz", "input", [pcm(np.geomspace(0.5, 0.002, 12), seed=2)])

    def exported(name, decomposed=False):
        module, path = FRONT_ENDS[name](), folder / f"{name}_{decomposed}.pt2"
        if not path.exists():
            program = torch.export.export(module, (torch.zeros(1, SAMPLES),))
            torch.export.save(program.run_decompositions() if decomposed else program, path)
        return path, np.stack([module(torch.tensor(clip)).numpy() for clip in CLIPS])

    return exported


def run_on_clips(paddock, model, *options, quantized=False):
    calibration = ["--calibration", model.with_name("samples.npz")] if quantized else []
    return paddock.run(model, "--input", model.with_name("inputs.npz"), *calibration, *options)


@pytest.mark.parametrize(
    ("name", "decomposed"),
    [*((name, False) for name in FRONT_ENDS), ("mfcc", True), ("round_trip", True)],
)
def test_torchaudio_in_float(paddock, exported, name, decomposed):
    model, expected = exported(name, decomposed)
    results = run_on_clips(paddock, model)
    assert min(map(sqnr_db, results.outputs[0], expected)) > 90
    layers = {"round_trip": ["STFT", "IRFFT"], "loud_and_powers": ["SPECTROGRAM"] * 2}.get(
        name, ["SPECTROGRAM"]
    )
    assert computing_layers(results) == layers + ["CONV2D"] * ("mfcc" in name)


@pytest.mark.parametrize("target", ["portable", "TOSA-1.0+FP"])
def test_targets_without_an_fft(paddock, exported, target):
    model, expected = exported("mfcc")
    results = run_on_clips(paddock, model, "--target", target)
    assert min(map(sqnr_db, results.outputs[0], expected)) > 80


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("decibels", "cortex-m55"),
        ("mfcc", "cortex-m4"),
        ("log_mfcc", "cortex-m0plus"),
        ("log_mfcc", "ethos-u55-128"),
        ("vocoder_mel", "cortex-m4"),
        ("vocoder_mel", "ethos-u55-128"),
        ("decibels", "ethos-u85-256"),
        ("mfcc", "TOSA-1.0+INT+int16"),
    ],
)
def test_quantized_from_loud_to_silent(paddock, exported, name, target):
    model, expected = exported(name)
    results = run_on_clips(paddock, model, "--target", target, quantized=True)
    assert min(map(sqnr_db, results.outputs[0], expected)) > 30
    assert results.report["graph"]["partitions"] == 1
    assert not results.report["graph"]["fallback_ops"]
    assert len(fixed_point_transforms(results)) == target.startswith("cortex")


def test_int16_samples_keep_every_bit(paddock, tmp_path):
    class FromPcm(torch.nn.Module):
        def forward(self, samples):
            return torch.log(torch.fft.rfft(samples.unfold(1, 400, 160) / 32768).abs() + 1e-5)

    clips = (CLIPS[:3] * 32768).astype(np.int16)
    expected = FromPcm()(torch.tensor(clips[2])).numpy()
    program = torch.export.export(FromPcm(), (torch.tensor(clips[0]),))
    torch.export.save(program, tmp_path / "model.pt2")
    for name in ("inputs", "samples"):
        write_arrays(tmp_path / f"{name}.npz", "input", [clips])
    results = run_on_clips(paddock, tmp_path / "model.pt2", quantized=True)
    assert sqnr_db(results.outputs[0][2], expected) > 55


def test_a_front_end_in_float_falls_back_beside_an_npu(paddock, exported):
    model, expected = exported("log_mfcc")
    options = "--target", "ethos-u55-128", "--module-precision", "MelSpectrogram=float"
    results = run_on_clips(paddock, model, *options, quantized=True)
    assert "aten::bmm.out" in {call["op"] for call in results.report["graph"]["fallback_ops"]}
    assert min(map(sqnr_db, results.outputs[0], expected)) > 30


def test_a_quantized_round_trip(paddock, exported):
    model, expected = exported("round_trip")
    results = run_on_clips(paddock, model, "--target", "cortex-m3", quantized=True)
    assert sqnr_db(results.outputs[0][1], expected[1]) > 30
    assert fixed_point_transforms(results) == ["STFT", "IRFFT"]


@pytest.mark.parametrize("name", ["spectrogram", "mel", "round_trip"])
def test_an_npu_needs_no_logarithm(paddock, exported, name):
    model, expected = exported(name)
    # Without one, a clip that is louder than the samples saturates.
    options = "--target", "ethos-u55-128", "--calibration", model.with_name("inputs.npz")
    results = run_on_clips(paddock, model, *options)
    assert sqnr_db(results.outputs[0][0], expected[0]) > 38
    assert not results.report["graph"]["fallback_ops"]


@pytest.mark.parametrize("name", ["vocoder_mel", "mel", "round_trip"])
def test_the_tosa_reference_model_gives_the_same_integers(paddock, exported, name):
    model, _ = exported(name)
    results = run_on_clips(paddock, model, "--target", "TOSA-1.0+INT+int16", quantized=True)
    program = Program(results.pte)
    for clip, ours in zip(CLIPS, results.outputs[0], strict=True):
        np.testing.assert_array_equal(ours, program(clip)[0])


def test_complex_inputs_and_outputs_are_pairs(paddock, tmp_path):
    class Spectrum(torch.nn.Module):
        def forward(self, z):
            return torch.fft.fft(z)

    z = torch.randn(3, 8, dtype=torch.complex64)
    torch.export.save(torch.export.export(Spectrum(), (z,)), tmp_path / "model.pt2")
    for given in (z, torch.view_as_real(z)):
        write_arrays(tmp_path / "inputs.npz", "input", [given.numpy()])
        (pairs,) = paddock.run(tmp_path / "model.pt2", "--input", tmp_path / "inputs.npz").outputs
        np.testing.assert_allclose(pairs, torch.view_as_real(Spectrum()(z)), atol=1e-5)


def beside_onnx_runtime(paddock, text, x):
    """The results of a graph with the one input x, and ONNX Runtime's outputs."""
    model, inputs = paddock.scratch / "model.onnx", paddock.scratch / "inputs.npz"
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> {text}'), model)
    write_arrays(inputs, "input", [x])
    expected = onnxruntime.InferenceSession(model).run(None, {"x": x})
    return paddock.run(model, "--input", inputs), expected


def test_onnx_log_mel_becomes_one_spectrogram(paddock):
    text = f"""log_mel (float[1, {SAMPLES}, 1] x) => (float[1, 8, 64] logs, float[201, 64] bank)
        <int64 length = {{400}}, int64 hop = {{160}}, int64[1] last = {{3}}, float least = {{0.1}},
         int64 bands = {{64}}, int64 rate = {{16000}}, float low = {{20}}, float high = {{7600}}> {{
            window = HannWindow(length)
            bank = MelWeightMatrix(bands, length, rate, low, high)
            spectra = STFT(x, hop, window, length)
            powers = ReduceSumSquare<keepdims = 0>(spectra, last)
            sums = MatMul(powers, bank)
            raised = Add(sums, least)
            logs = Log(raised)
        }}"""
    results, (logs, bank) = beside_onnx_runtime(paddock, text, CLIPS[0][..., None])
    np.testing.assert_allclose(results.outputs[1], bank, atol=1e-6)
    assert sqnr_db(results.outputs[0], logs) > 60
    assert computing_layers(results) == ["SPECTROGRAM"]


def test_onnx_dft_to_a_real_signal(paddock):
    text = """inverse (float[2, 9, 2] x) => (float[2, 16, 1] usual, float[2, 17, 1] odd)
        <int64 length = {17}> {
            usual = DFT<inverse = 1, onesided = 1>(x)
            odd = DFT<inverse = 1, onesided = 1>(x, length)
        }"""
    bins = torch.view_as_real(torch.fft.rfft(torch.tensor(CLIPS[:2, 0, 800:816]))).numpy()
    results, expected = beside_onnx_runtime(paddock, text, bins)
    assert min(map(sqnr_db, results.outputs, expected)) > 90


@pytest.mark.parametrize(("shape", "lengths"), [((3, 1, 50), (1, 64)), ((2, 9, 7), (4, 8))])
def test_tflite_rfft2d(paddock, tmp_path, shape, lengths):
    g = Graph()
    x = g.input(shape, "float32")
    bins = shape[0], lengths[0], lengths[1] // 2 + 1
    z = g.op("RFFT2D", [x, g.ints(lengths)], g.tensor(bins, "complex64"))
    rows = bins[0] * bins[1], bins[2]
    z = g.op("RESHAPE", [z, g.ints(rows)], g.like(z, rows))
    names = "COMPLEX_ABS", "REAL", "IMAG"
    g.outputs = [g.op(name, [z], g.tensor(rows, "float32")) for name in names]

    signal = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    interpreter = Interpreter(model_content=g.to_bytes())
    interpreter.allocate_tensors()
    interpreter.set_tensor(x.index, signal)
    interpreter.invoke()
    write_arrays(tmp_path / "inputs.npz", "input", [signal])
    results = paddock.run(g.save(tmp_path / "model.tflite"), "--input", tmp_path / "inputs.npz")
    for tensor, ours in zip(g.outputs, results.outputs, strict=True):
        np.testing.assert_allclose(ours, interpreter.get_tensor(tensor.index), atol=2e-5)


def test_the_keyword_spotter_is_what_its_script_makes(paddock, tmp_path):
    script = ROOT / "examples" / "keyword_spotter" / "export.py"
    briefly = "--utterances", "2", "--steps", "10"
    subprocess.run([sys.executable, "-B", script, "--out", tmp_path, *briefly], check=True)
    results = paddock.run(tmp_path / "float.pt2", "--input", tmp_path / "inputs.npz")
    probabilities = read_arrays(tmp_path / "expected.npz", "output")[0]
    np.testing.assert_allclose(results.outputs[0], probabilities, atol=1e-3)
