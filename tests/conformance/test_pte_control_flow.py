"""Branches and loops in .pte files: Paddock's in others' runtimes, and ExecuTorch's in Paddock."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
import torch
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime, Verification
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan

from programs import PADDOCK, write_arrays
from reference import Program
from stock import run_stock

Forward = Callable[..., list[np.ndarray]]


def in_stock_runtime(file: Path) -> Forward:
    program = Runtime.get().load_program(file, verification=Verification.InternalConsistency)
    method = program.load_method("forward")
    return lambda *inputs: [
        output.numpy().copy() for output in method.execute([torch.tensor(x) for x in inputs])
    ]


@pytest.mark.parametrize(
    ("target", "seeds", "load"),
    [("portable", 100, in_stock_runtime), ("TOSA-1.0+INT", 20, Program)],
)
def test_programs_give_the_hosts_results(tmp_path, target, seeds, load):
    writer = PADDOCK.parents[1] / "testbin" / "write_control_programs"
    subprocess.run([writer, target, str(seeds), tmp_path], check=True)
    files = sorted(tmp_path.glob("*.pte"))
    assert len(files) > seeds
    for file in files:
        forward = load(file)
        for call in np.fromfile(file.with_suffix(".calls"), np.int32).reshape(6, -1):
            x, y, expected = np.split(call, [12, 24])
            actual = np.concatenate([output.ravel() for output in forward(x, y)])
            np.testing.assert_array_equal(actual, expected, file.name)


def accumulate(x):
    def step(total, row):
        return (total + row).tanh(), total * row

    return scan(step, x[0].cos(), x)


def square_rows(x):
    return map_rows(lambda row: row.tanh() * row, x)


def choose(x):
    return torch.cond(x.sum() > 0, lambda a: a.sin(), lambda a: a.cos() * 2, (x,))


THEIRS = {
    "cond": lambda x: (choose(x) + x,),
    "map": lambda x: (square_rows(x) + x,),
    "scan": accumulate,
    "two_scans": lambda x: (*accumulate(x), *accumulate(x * 2)),
    "scan_then_cond": lambda x: (*accumulate(x), choose(x) + x),
    "cond_in_a_map": lambda x: (map_rows(lambda row: choose(row) + row, x),),
    "map_in_a_map": lambda x: (map_rows(lambda row: square_rows(row.view(2, 4)) + 1, x),),
}


class Theirs(torch.nn.Module):
    def __init__(self, case):
        super().__init__()
        self.case = case

    def forward(self, x):
        return THEIRS[self.case](x)


@pytest.mark.parametrize("case", THEIRS)
def test_executorchs_own_files_are_planned_anew_and_emulated(paddock, tmp_path, case):
    torch.manual_seed(0)
    calls = [torch.randn(6, 8) + shift for shift in (0.3, -0.3)]
    expected = [np.stack(column) for column in zip(*map(THEIRS[case], calls), strict=True)]
    edge = to_edge_transform_and_lower(torch.export.export(Theirs(case), (calls[0],)))
    (tmp_path / "theirs.pte").write_bytes(edge.to_executorch().buffer)
    anew = tmp_path / "anew.pte"
    done = paddock("plan", tmp_path / "theirs.pte", "--place", "*=slow", "--out", anew)
    assert done.returncode == 0, done.stderr

    forward = in_stock_runtime(anew)
    stock = [np.stack(column) for column in zip(*(forward(x.numpy()) for x in calls), strict=True)]
    write_arrays(tmp_path / "inputs.npz", "input", [np.stack(calls)])
    emulated = paddock.run(anew, "--target", "ethos-u55-128", "--input", tmp_path / "inputs.npz")
    for outputs in (stock, emulated.outputs):
        for actual, right in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(actual, right, atol=1e-5)


class Ours(torch.nn.Module):
    def __init__(self, case):
        super().__init__()
        self.case, self.linear, self.lstm = case, torch.nn.Linear(8, 8), torch.nn.LSTM(8, 8)

    def forward(self, x):
        return getattr(self, self.case)(x)

    def cond_in_a_map(self, x):
        def gate(row):
            return torch.cond(row.sum() > 0, lambda y: self.linear(y).relu(), torch.neg, (row,))

        return map_rows(gate, x)

    def while_loop(self, x):
        def grow(y):
            return (y * 2 + self.linear(y) / 8,)

        return torch.while_loop(lambda y: y.abs().sum() < 3000, grow, (x,))[0]

    def long_lstm(self, x):
        return self.lstm(x)[0]


@pytest.mark.filterwarnings("ignore:The tensor attributes")
@pytest.mark.parametrize(
    ("case", "target"),
    [
        ("cond_in_a_map", "ethos-u85-256"),
        ("while_loop", "ethos-u55-128"),
        ("long_lstm", "ethos-u55-128"),
    ],
)
@torch.no_grad()
def test_an_exports_loop_runs_beside_the_npu_and_in_the_stock_runtime(
    paddock, tmp_path, case, target
):
    torch.manual_seed(0)
    module, calls = Ours(case), torch.randn(4, 130, 8)
    model, inputs = tmp_path / "model.pt2", tmp_path / "inputs.npz"
    torch.export.save(torch.export.export(module, (calls[0],)), model)
    write_arrays(inputs, "input", [calls.numpy()])
    expected = np.stack([module(x) for x in calls])
    np.testing.assert_allclose(run_stock(paddock, model, inputs)[0], expected, atol=1e-4)

    data = "--input", inputs, "--calibration", inputs, "--min-sqnr", 15
    report = paddock.run(model, "--target", target, *data).report
    assert report["output_check"]["passed"]
    layers = report["profile"]["layers"]
    products = [layer for layer in layers if layer["op"] == "CONV2D"]
    assert products and all(layer["kernel"] == "ethos-u" for layer in products)
    assert f"made {2 if case == 'while_loop' else 130} iterations" in report["profile"]["path"][0]
