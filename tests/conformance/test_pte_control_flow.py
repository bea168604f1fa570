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
