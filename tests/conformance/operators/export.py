"""Runs test files of ExecuTorch's wheel, and saves each model that they would lower, in float.

python -m operators.export FOLDER SUITE/FILE ...

The tests hand a module and its inputs to a runner. Here the runner is a Recorder.
"""

from __future__ import annotations

import copy
import gc
import multiprocessing
import os
import re
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import pytest
import torch
from executorch.backends.arm.test import conftest
from executorch.backends.arm.test.tester import test_pipeline
from torch import Tensor
from torch.utils._pytree import tree_leaves

from operators.pytorch import array_of
from operators.suites import source_of
from programs import write_arrays
from table.export import configure_torch
from table.saved import MIXED, SavedCase, Terms, Tolerance, float_tolerance


def seed(name: str) -> None:
    torch.manual_seed(zlib.crc32(name.encode()))


def tensors(tree: Any) -> list[Tensor]:
    return [leaf.detach() for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def tolerance(expected: Tensor) -> Tolerance:
    values = array_of(expected)
    if expected.dtype not in (torch.float16, torch.bfloat16):
        return float_tolerance(values)
    # Paddock computes in float32, and PyTorch rounds each 16-bit result.
    precision = 2 * torch.finfo(expected.dtype).eps
    peak = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return Tolerance(atol=precision * peak, rtol=precision)


class Untupled(torch.nn.Module):
    """torch.export.save cannot store the named tuples that operators such as median return."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.model(*inputs))


def save(model: torch.nn.Module, inputs: Any, shapes: Any, case: SavedCase) -> None:
    inputs = tuple(inputs)
    with torch.no_grad():
        outputs = copy.deepcopy(model).eval()(*copy.deepcopy(inputs))
    if type(outputs).__module__ == "torch.return_types":
        model = Untupled(model)
    program = torch.export.export(model.eval(), copy.deepcopy(inputs), dynamic_shapes=shapes)
    torch.export.save(program, case.model)
    case.write_terms(Terms(MIXED, list(map(tolerance, tensors(outputs)))))
    write_arrays(case.inputs, "input", list(map(array_of, tensors(inputs))))
    write_arrays(case.expected, "output", list(map(array_of, tensors(outputs))))


class Recorder:
    """A pytest plugin that stands in for the runners of both suites."""

    _flow = SimpleNamespace(quantize=False)

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.test = ""
        self.models = 0

    def record(self, model: torch.nn.Module, inputs: Any, shapes: Any = None) -> None:
        case = SavedCase(self.folder / f"{self.test}-{self.models}")
        self.models += 1
        case.folder.mkdir(parents=True)
        try:
            save(model, inputs, shapes, case)
        except Exception as error:
            (case.folder / "left_out").write_text(f"{type(error).__name__}: {error}")

    def lower_and_run_model(
        self, model: torch.nn.Module, inputs: Any, dynamic_shapes: Any = None, **_: Any
    ) -> None:
        self.record(model, inputs, dynamic_shapes)

    def pipeline(self, module: torch.nn.Module, test_data: Any, *_: Any, **options: Any) -> Any:
        self.record(module, test_data, options.get("dynamic_shapes"))
        return mock.MagicMock()

    @pytest.fixture
    def test_runner(self) -> Recorder:
        return self

    @pytest.fixture
    def tosa_version(self) -> str:
        return "1.0"

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        """Arm's suite repeats each model for every target. TOSA's float tests have them all."""
        items[:] = [
            item
            for item in items
            if "test_runner" in item.fixturenames
            or "TosaPipelineFP" in item.function.__code__.co_names
            or "tosa_FP" in item.originalname
        ]
        for item in items:  # What ExecuTorch's own back ends cannot do is no excuse.
            item.own_markers[:] = [mark for mark in item.own_markers if mark.name != "skip"]

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.test = re.sub(r"[^\w.]+", "_", item.name.removeprefix("test_")).strip("_")
        self.models = len(list(self.folder.glob(f"{self.test}-*")))
        seed(item.name)


def export_file(root: Path, name: str) -> bool:
    recorder = Recorder(root / name)
    recorder.folder.mkdir(parents=True)
    pipeline = mock.MagicMock(side_effect=recorder.pipeline)
    pipeline.__getitem__.return_value = pipeline
    seed(name)  # Some files draw their tensors when they are imported.
    arguments = ["-c", os.devnull, "--noconftest", "--import-mode=importlib", "--assert=plain"]
    arguments += ["--runxfail", "-p", "no:cacheprovider", "-p", "no:terminal", "-p", "no:xdist"]
    with (
        mock.patch.object(test_pipeline, "TosaPipelineFP", pipeline),
        mock.patch.object(test_pipeline, "OpNotSupportedPipeline", pipeline),
        mock.patch("unittest.skip", lambda _: lambda test: test),
    ):
        status = pytest.main([*arguments, str(source_of(name))], [recorder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        print(f"{name}: pytest ended with {status!r}", file=sys.stderr)
        return False
    return True


def main(root: Path, names: list[str]) -> int:
    configure_torch()
    sys.modules["conftest"] = conftest  # Some of Arm's files import it by that name.
    print(f"Exporting the models of {len(names)} test files to {root}", flush=True)
    gc.freeze()
    workers = min(len(os.sched_getaffinity(0)), 8)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool:
        return 0 if all(list(pool.map(export_file, [root] * len(names), names))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
