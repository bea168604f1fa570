"""The example detector, from its picture to its boxes, against PyTorch."""

import numpy as np
import pytest

from programs import ROOT, read_arrays

FOLDER = ROOT / "examples" / "shape_detector"
RUN = "run", FOLDER / "model.pt2", "--input", FOLDER / "test.npz"
QUANTIZED = "--calibration", FOLDER / "samples.npz"
EXPECTED = read_arrays(FOLDER / "expected.npz", "output")


def detect(daemon, folder, *options):
    report = daemon.report(*RUN, *options, "--out", folder)
    assert report["output_check"]["passed"]
    return report, read_arrays(folder / "outputs.npz", "output")


def by_place(boxes, scores, shapes):
    """Boxes with nearly equal scores may trade places. No two lie in one quarter of a picture."""
    quarters = (boxes[..., :2] + boxes[..., 2:] > 64) @ np.array([1, 2])
    order = np.argsort(np.where(shapes < 0, 4, quarters), axis=1, kind="stable")
    pictures = np.arange(len(order))[:, None]
    return boxes[pictures, order], scores[pictures, order], shapes[pictures, order]


def assert_same_detections(outputs):
    (boxes, scores, shapes), expected = by_place(*outputs), by_place(*EXPECTED)
    np.testing.assert_allclose(boxes, expected[0], atol=1)
    np.testing.assert_allclose(scores, expected[1], atol=0.03)
    np.testing.assert_array_equal(shapes, expected[2])
    assert (boxes[shapes < 0] == -1).all()


def test_pytorch_finds_what_was_drawn():
    with np.load(FOLDER / "drawn.npz") as drawn:
        boxes, _, shapes = by_place(drawn["boxes"], drawn["shapes"], drawn["shapes"])
    found, _, names = by_place(*EXPECTED)
    np.testing.assert_array_equal(names[:, :4], shapes)
    assert abs(found[:, :4] - boxes)[shapes >= 0].max() < 4


def test_in_float_it_gives_the_boxes_of_pytorch(daemon, tmp_path):
    report, outputs = detect(daemon, tmp_path)
    for ours, theirs in zip(outputs, EXPECTED, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert "The data decides the size of output_0, output_1, output_2." in str(report)
    # The threshold does not cost the backbone its tuned kernels.
    layers = report["profile"]["layers"]
    assert "reference" not in {layer["kernel"] for layer in layers if layer["op"] == "CONV2D"}


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m4"])
def test_quantized_it_finds_the_same_shapes(daemon, tmp_path, target):
    report, outputs = detect(daemon, tmp_path, *QUANTIZED, "--target", target)
    assert_same_detections(outputs)
    assert {"TOP_K", "NMS"} <= {layer["op"] for layer in report["profile"]["layers"]}


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-u85-256"])
def test_beside_an_npu_portable_kernels_pick_the_boxes(daemon, tmp_path, target):
    report, outputs = detect(daemon, tmp_path, *QUANTIZED, "--target", target)
    assert_same_detections(outputs)
    assert report["execution"]["driver"] == "ethos-u-emulator"
    on_cpu = {op["op"] for op in report["graph"]["fallback_ops"]}
    assert "aten::topk.values" in on_cpu
    assert "aten::convolution.out" not in on_cpu
