"""The keyword spotter, from samples to decisions, against what PyTorch gave when it was trained."""

import itertools

import numpy as np
import pytest

from programs import ROOT, read_arrays

EXAMPLE = ROOT / "examples" / "keyword_spotter"
PROBABILITIES, CLASSES = read_arrays(EXAMPLE / "expected.npz", "output")


def keywords_in(classes):
    return [label for label, _ in itertools.groupby(classes.ravel()) if label > 0]


@pytest.fixture
def listen(daemon, tmp_path):
    """Returns each layer's kernel, the probabilities and the classes."""

    def listen(target, *options):
        files = EXAMPLE / "float.pt2", "--input", EXAMPLE / "inputs.npz", "--out", tmp_path
        report = daemon.report("run", *files, "--target", target, *options)
        assert report["output_check"]["passed"] and not report["graph"]["fallback_ops"]
        kernels = [layer["kernel"].partition("_")[2] for layer in report["profile"]["layers"]]
        return kernels, *read_arrays(tmp_path / "outputs.npz", "output")

    return listen


def test_pytorch_hears_the_keywords_that_were_said():
    assert keywords_in(CLASSES) == keywords_in(np.load(EXAMPLE / "labels.npy")) == [1, 2, 3, 4]


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m4"])
def test_in_float(listen, target):
    kernels, probabilities, classes = listen(target)
    assert "fourier_float" in kernels
    np.testing.assert_allclose(probabilities, PROBABILITIES, atol=1e-3)
    np.testing.assert_array_equal(classes, CLASSES)


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m0plus", "ethos-u85-256"])
def test_quantized(listen, target):
    kernels, probabilities, classes = listen(target, "--calibration", EXAMPLE / "samples.npz")
    assert ("fourier" in kernels) == target.startswith("cortex")
    assert np.abs(probabilities - PROBABILITIES).mean() < 0.005
    assert keywords_in(classes) == keywords_in(CLASSES)
    assert (classes == CLASSES).mean() > 0.97
