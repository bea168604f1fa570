"""If, Loop, Scan and long recurrent layers agree with ONNX Runtime, as loops and unrolled."""

import numpy as np
import onnx
import pytest

import onnx_control_flow as models
from agreement import assert_agree
from onnx_graphs import run_onnx
from programs import write_arrays
from table.saved import float_tolerance

CALLS = 8
MODELS = {
    "nested_branches": models.nested_branches(),
    "keras_short": models.keras_rnn(5),
    "keras_long": models.keras_rnn(70),
    "doubling": models.doubling(),
    "windows_short": models.moving_windows(5),
    "windows_long": models.moving_windows(70),
    "growing": models.growing(),
    "scan_short": models.scanning(5),
    "scan_long": models.scanning(70),
    "long_lstm": models.long_layer("LSTM", 4),
    "long_gru": models.long_layer("GRU", 3),
    "long_rnn": models.long_layer("RNN", 1),
}


def check(paddock, model, *options):
    random = np.random.default_rng(0)
    shapes = [[d.dim_value for d in port.type.tensor_type.shape.dim] for port in model.graph.input]
    inputs = [random.normal(size=(CALLS, *shape)).astype(np.float32) for shape in shapes]
    calls = [run_onnx(model, call) for call in zip(*inputs, strict=True)]
    expected = [np.stack(column) for column in zip(*calls, strict=True)]
    onnx.save(model, paddock.scratch / "model.onnx")
    write_arrays(paddock.scratch / "inputs.npz", "input", inputs)
    given = "--input", paddock.scratch / "inputs.npz"
    results = paddock.run(paddock.scratch / "model.onnx", *given, *options)
    assert_agree(results.outputs, expected, list(map(float_tolerance, expected)))
    return results.report


@pytest.mark.parametrize("name", MODELS)
def test_on_cortex_m(paddock, name):
    report = check(paddock, MODELS[name], "--target-calls", "all")
    assert report["output_check"]["passed"]
    if "long" in name:
        assert len(report["profile"]["layers"]) < 70


@pytest.mark.parametrize("name", ["keras_long", "windows_long", "scan_long", "long_gru"])
def test_a_counted_loop_is_unrolled_for_a_delegate(paddock, name):
    graph = check(paddock, MODELS[name], "--target", "TOSA-1.0+INT+FP")["graph"]
    assert (graph["partitions"], graph["fallback_ops"]) == (1, [])


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
def test_what_pytorch_writes(paddock, dynamo):
    import torch
    from torch._higher_order_ops import scan

    class Scripted(torch.nn.Module):
        def forward(self, x):
            h, rows = torch.zeros(4), []
            for t in range(x.size(0)):
                h = torch.tanh(h + x[t]) if bool(x[t].sum() > 0) else h / 2
            for t in range(3):
                rows.append(x[t] * h)
            while bool(h.abs().sum() < 9):
                h = h * 2
            return h, torch.stack(rows)

    class Traced(torch.nn.Module):
        def forward(self, x):
            h, rows = scan(lambda h, row: (torch.tanh(h + row), h * row), torch.zeros(4), x)
            return torch.cond(h.sum() > 0, torch.sin, torch.cos, (h,)), rows

    module = Traced().eval() if dynamo else torch.jit.script(Scripted())
    path = paddock.scratch / "written.onnx"
    torch.onnx.export(module, (torch.ones(40, 4),), path, dynamo=dynamo, verbose=False)
    model = onnx.load(path)
    assert {"Scan", "If"} <= (ops := {node.op_type for node in model.graph.node}) or "Loop" in ops
    check(paddock, model)
