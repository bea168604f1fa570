"""Sorting, scattering, sampling and suppression agree with PyTorch, ONNX Runtime and LiteRT: on
Cortex-M, beside an NPU, and on ExecuTorch's own runtime."""

import itertools
import subprocess
import sys
import warnings

import numpy as np
import onnx
import pytest
import torch
from torch.utils._pytree import keystr, tree_leaves, tree_leaves_with_path
from torchvision.ops import nms

import selection_cases as cases
from onnx_graphs import run_onnx
from onnx_models import parse
from programs import ROOT, write_arrays
from stock import run_stock
from table.case import Net
from test_tflite import assert_same, litert
from tflite_models import RandomGraph

CALLS = 8


def export(function, inputs):
    with warnings.catch_warnings(action="ignore"):
        return torch.export.export(Net(lambda _, *xs: tree_leaves(function(*xs))), inputs)


def saved_calls(calls, folder):
    columns = [np.stack(column) for column in zip(*calls, strict=True)]
    write_arrays(folder / "inputs.npz", "input", columns)
    return folder / "inputs.npz"


def assert_equal_but_for_padding(name, actual, expected):
    """What the model's own framework lacks at the end of an axis must be -1."""
    room = [(0, ours - theirs) for ours, theirs in zip(actual.shape, expected.shape, strict=True)]
    padded = np.pad(expected, room, constant_values=-1) if room else expected
    assert actual.dtype == expected.dtype, name
    np.testing.assert_allclose(actual, padded, rtol=1e-4, atol=3e-5, err_msg=name)


def outputs_on(paddock, target, model, inputs):
    if target == "stock":
        return run_stock(paddock, model, inputs)
    return paddock.run(model, "--target", target, "--input", inputs).outputs


@pytest.mark.parametrize("function", cases.DRAWS, ids=lambda function: function.__name__)
def test_pytorch(paddock, tmp_path, function):
    torch.manual_seed(0)
    calls = [cases.DRAWS[function]() for _ in range(CALLS)]
    inputs = saved_calls(calls, tmp_path)
    expected = [tree_leaves_with_path(function(*call)) for call in calls]
    program = export(function, calls[0])
    torch.export.save(program, tmp_path / "exported.pt2")
    torch.export.save(program.run_decompositions(), tmp_path / "decomposed.pt2")
    for form, target in (
        ("exported", "cortex-m55"),
        ("decomposed", "cortex-m0plus"),
        ("exported", "stock"),
        ("exported", "TOSA-1.0+INT+FP"),
    ):
        outputs = outputs_on(paddock, target, tmp_path / f"{form}.pt2", inputs)
        for call, results in enumerate(expected):
            for ours, (path, theirs) in zip(outputs, results, strict=True):
                name = f"{keystr(path)} of call {call}, {form}, on {target}"
                assert_equal_but_for_padding(name, ours[call], theirs.numpy())


def at_most_three(boxes, scores, _):
    keep = nms(boxes, scores, 0.1)
    torch._check(keep.shape[0] <= 3)
    return keep


def test_an_assertion_sets_the_largest_count(paddock, tmp_path):
    apart = torch.arange(6.0)[:, None] * 2 + torch.tensor([0.0, 0, 1, 1])
    few, many = ((boxes, torch.arange(6.0), torch.ones(1)) for boxes in (apart[[0, 1] * 3], apart))
    torch.export.save(export(at_most_three, few), model := tmp_path / "model.pt2")
    results = paddock.run(model, "--input", saved_calls([few], tmp_path))
    assert results.outputs[0].tolist() == [[5, 4, -1]]
    assert "The data decides the size of output_0" in str(results.report)
    assert "at most 3" in paddock.refusal("run", model, "--input", saved_calls([many], tmp_path))


@pytest.mark.parametrize(
    ("use", "advice"),
    [
        (lambda scores, keep: scores[keep].cumsum(0), "F.pad(keep"),
        (lambda scores, keep: scores[keep].softmax(0), "F.pad(keep"),
        (lambda scores, keep: scores[keep].flip(0), "F.pad(keep"),
        (lambda scores, keep: scores[keep].median(), "F.pad(keep"),
        (lambda scores, keep: scores[keep, None] - scores[keep], "F.pad(keep"),
        (lambda _, keep: keep[-3:], "F.pad(keep"),
        (lambda scores, _: scores[scores > 0], "x[mask][:100]"),
    ],
)
def test_what_unused_entries_would_change_is_refused(paddock, tmp_path, use, advice):
    program = export(lambda b, scores, _: use(scores, nms(b, scores, 0.5)), cases.draw_boxes())
    torch.export.save(program, tmp_path / "model.pt2")
    message = " ".join(paddock.refusal("compile", tmp_path / "model.pt2").split())
    assert "depends on the data" in message
    assert advice in message
    assert ".py:" in message


def onnx_detector():
    return parse(
        """m (float[2,12,4] boxes, float[2,3,12] scores) => (
                int64[a,3] rows, int64[b,3] centred, float[c] best, float[d,4] first,
                int64[2] shape, float[e] high, int64[f,3] both) {
            rows = NonMaxSuppression (boxes, scores, two, half, half)
            centred = NonMaxSuppression <center_point_box = 1> (boxes, scores, most, half)
            best = GatherND (scores, rows)
            column = Gather <axis = 1> (centred, last)
            few = Slice (column, zero, two)
            image = Gather (boxes, none)
            first = Gather (image, few)
            shape = Shape (rows)
            is_high = Greater (scores, half)
            found = NonZero (is_high)
            places = Transpose (found)
            all_high = GatherND (scores, places)
            high = Slice (all_high, zero, two)
            both = Concat <axis = 0> (rows, rows)
        }""",
        zero=np.array([0]),
        two=np.array([2]),
        most=np.array([2**63 - 1]),
        none=np.array(0),
        last=np.array(2),
        half=np.float32([0.5]),
    )


def onnx_sampler():
    modes = itertools.product(("linear", "nearest", "cubic"), ("zeros", "border", "reflection"))
    lines = [
        f'GridSample <mode = "{mode}", padding_mode = "{padding}", align_corners = {i % 2}> (x, g)'
        for i, (mode, padding) in enumerate(modes)
    ]
    for how in ("add", "mul", "max", "min"):
        lines.append(f'ScatterElements <axis = 2, reduction = "{how}"> (x, indices, g)')
        lines.append(f'ScatterND <reduction = "{how}"> (x, tuples, blocks)')
    lines += [
        "AffineGrid (theta, size)",
        "Col2Im <pads = [1, 0, 0, 1], strides = [2, 1]> (blocks, image, block)",
        "TopK <axis = 2, largest = 0> (x, three)",
    ]
    body = "\n".join(
        f"y{i}{', at' * line.startswith('TopK')} = {line}" for i, line in enumerate(lines)
    )
    outputs = ", ".join(f"float[] y{i}" for i in range(len(lines)))
    return parse(
        f"""m (float[2,3,4,6] x, float[2,3,4,2] g, float[2,2,3] theta, float[3,4,6] blocks)
            => ({outputs}, int64[] at) {{ {body} }}""",
        opset=20,
        indices=np.random.default_rng(0).integers(-4, 4, (2, 3, 4, 2)),
        tuples=np.array([[0, 1], [1, -1], [0, 1]]),
        size=np.array([2, 1, 3, 4]),
        image=np.array([3, 3]),
        block=np.array([2, 2]),
        three=np.array([3]),
    )


@pytest.mark.parametrize("build", [onnx_detector, onnx_sampler])
def test_onnx(paddock, tmp_path, build):
    model, random = build(), np.random.default_rng(0)
    shapes = [[d.dim_value for d in port.type.tensor_type.shape.dim] for port in model.graph.input]
    calls = [[np.float32(random.normal(size=shape)) for shape in shapes] for _ in range(CALLS)]
    if build is onnx_detector:
        calls = [[np.round(abs(boxes) * 3), np.round(scores * 2) / 4] for boxes, scores in calls]
    onnx.save(model, tmp_path / "model.onnx")
    for target in ("cortex-m4", "stock"):
        outputs = outputs_on(paddock, target, tmp_path / "model.onnx", saved_calls(calls, tmp_path))
        for call, inputs in enumerate(calls):
            expected = run_onnx(model, inputs)
            for port, ours, theirs in zip(model.graph.output, outputs, expected, strict=True):
                assert_equal_but_for_padding(f"{port.name} on {target}", ours[call], theirs)


def test_onnx_from_pytorch(paddock, tmp_path):
    torch.manual_seed(0)
    calls = [cases.draw_boxes() for _ in range(CALLS)]
    net = Net(lambda _, *xs: tree_leaves(cases.traced_postprocessing(*xs)))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(net, calls[0], model := tmp_path / "model.onnx", dynamo=False)
    for target in ("cortex-m4", "stock"):
        outputs = outputs_on(paddock, target, model, saved_calls(calls, tmp_path))
        for call, inputs in enumerate(calls):
            for i, (ours, theirs) in enumerate(zip(outputs, net(*inputs), strict=True)):
                assert_equal_but_for_padding(f"output {i} on {target}", ours[call], theirs.numpy())


def test_an_onnx_branch_may_not_hand_on_unused_entries(paddock, tmp_path):
    model = parse(
        """m (float[6] x, bool c) => (float[] total) {
            is_high = Greater (x, half)
            high = Compress (x, is_high)
            y = If (c) <then_branch = t () => (float[] a) { a = Neg (high) },
                        else_branch = e () => (float[] b) { b = Abs (high) }>
            total = ReduceSum (y)
        }""",
        half=np.float32(0.5),
    )
    onnx.save(model, tmp_path / "model.onnx")
    assert "size depends on the data" in paddock.refusal("compile", tmp_path / "model.onnx")


def calibrated(paddock, folder, function, calls, target):
    """The job, for calls that are their own calibration samples."""
    torch.export.save(export(function, calls[0]), folder / "model.pt2")
    inputs = saved_calls(calls, folder)
    options = "--target", target, "--input", inputs, "--calibration", inputs
    return paddock.run(folder / "model.pt2", *options)


@pytest.mark.parametrize("target", ["cortex-m55", "ethos-u85-256"])
def test_a_calibrated_grid_keeps_its_fractions_in_a_large_image(paddock, tmp_path, target):
    torch.manual_seed(0)
    calls = [(torch.rand(1, 1, 40, 300), torch.rand(1, 8, 8, 2) * 2.2 - 1.1) for _ in range(CALLS)]

    def sample(image, grid):
        return torch.nn.functional.grid_sample(image, grid, align_corners=False)

    results = calibrated(paddock, tmp_path, sample, calls, target)
    expected = np.stack([sample(*call) for call in calls])
    np.testing.assert_allclose(results.outputs[0], expected, atol=0.05)
    assert results.pte.stat().st_size < 50_000


@pytest.mark.parametrize("target", ["cortex-m55", "ethos-u55-128"])
def test_calibrated_positions_stay_exact_beyond_int16(paddock, tmp_path, target):
    torch.manual_seed(0)
    x = torch.rand(33_000) / 2
    x[[32_999, 128, 32_768]] = torch.tensor([0.9, 0.8, 0.7])

    def positions(x):
        return x.topk(3).indices, (x > 0.6).nonzero()[:4, 0]

    best, high = calibrated(paddock, tmp_path, positions, [(x,)], target).outputs
    assert best.tolist() == [[32_999, 128, 32_768]]
    assert high.tolist() == [[128, 32_768, 32_999, -1]]


def test_beside_an_npu_the_program_does_not_grow_with_the_boxes(paddock, tmp_path):
    corners = torch.arange(1500.0)[:, None] % 30 * 4
    call = corners + torch.tensor([0, 0, 3, 3]), torch.linspace(0, 1, 1500)

    def boxes_kept(boxes, scores):
        return nms(boxes, scores, 0.5)

    results = calibrated(paddock, tmp_path, boxes_kept, [call], "ethos-u55-128")
    assert_equal_but_for_padding("kept", results.outputs[0][0], boxes_kept(*call).numpy())
    assert results.pte.stat().st_size < 50_000


def add_tflite_suppressions(g):
    boxes, scores = g.x(20, 4), g.x(20)
    g.draws[boxes] = lambda shape: g.rng.integers(0, 3, shape) + np.array([3, 0, 0, 3])
    for most, overlap in ((6, 0.5), (25, 0.25), (3, 0)):
        limits = [g.ints(most), *(g.constant(np.array(x, np.float32)) for x in (overlap, 0.1, 0))]
        kept, count = g.tensor((most,), "int32"), g.tensor((), "int32")
        g.outputs += g.op("NON_MAX_SUPPRESSION_V4", [boxes, scores, *limits[:3]], [kept, count])
        results = [g.like(kept), g.y((most,)), g.like(count)]
        g.outputs += g.op("NON_MAX_SUPPRESSION_V5", [boxes, scores, *limits], results)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
def test_tflite(paddock, tmp_path, dtype):
    """TensorFlow Lite Micro has none of these operators."""
    g = RandomGraph(0, dtype)
    x, updates, places = g.x(3, 200), g.x(7, 5), g.input((7, 2), "int32")
    g.draws[places] = lambda shape: g.rng.integers(0, 3, shape)
    g.outputs += g.op("TOPK_V2", [x, g.ints(30)], [g.like(x, (3, 30)), g.tensor((3, 30), "int32")])
    sums = g.like(updates, (3, 4, 5))
    g.outputs.append(g.op("SCATTER_ND", [places, updates, g.ints(sums.shape)], sums))
    if dtype == "float32":
        add_tflite_suppressions(g)
    arrays = g.calls(CALLS)
    write_arrays(inputs := tmp_path / "inputs.npz", "input", arrays)
    expected = [np.stack(column) for column in zip(*litert(g, arrays), strict=True)]
    for target in ("cortex-m55", "stock", "cortex-m3" if dtype == "float32" else "ethos-u85-256"):
        assert_same(g, outputs_on(paddock, target, g.save(tmp_path / "m.tflite"), inputs), expected)


def test_the_detectors_script_writes_a_model_that_agrees_with_it(paddock, tmp_path):
    script = ROOT / "examples" / "shape_detector" / "export.py"
    subprocess.run([sys.executable, script, "--steps", "20", "--out", tmp_path], check=True)
    model, test = tmp_path / "model.pt2", tmp_path / "test.npz"
    paddock.compile(model, "--input", test, "--expect", tmp_path / "expected.npz")
