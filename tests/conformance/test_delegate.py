"""Cortex-M programs in the stock runtime of ExecuTorch's wheel, with PaddockBackend linked in."""

import ctypes
import subprocess
from pathlib import Path

import executorch.extension.pybindings._portable_lib as stock_runtime
import numpy as np
import pytest
import torch
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.runtime import Runtime
from torch.ao.quantization.fx._decomposed import quantized_decomposed_lib  # noqa: F401

from programs import Cli, write_arrays
from python_client import install_client

CALLS = 3
SHAPE = (1, 4, 6, 6)
PROJECT = """cmake_minimum_required(VERSION 3.21)
project(delegate C CXX)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_library(executorch_core SHARED IMPORTED)
set_target_properties(executorch_core PROPERTIES
  IMPORTED_LOCATION {library}
  INTERFACE_INCLUDE_DIRECTORIES "{include};{include}/executorch/runtime/core/portable_type/c10"
  INTERFACE_COMPILE_DEFINITIONS C10_USING_CUSTOM_GENERATED_MACROS)
set(PADDOCK_FROM_SOURCE ON)
set(PADDOCK_EXECUTORCH ON)
add_subdirectory({bundle} bundle)
add_library(delegate MODULE)
target_link_libraries(delegate paddock_backend)
target_link_options(delegate PRIVATE LINKER:--no-as-needed)
"""


def snap(x, scale):
    qdq, parameters = torch.ops.quantized_decomposed, (scale, 0, -127, 127, torch.int8)
    return qdq.dequantize_per_tensor(qdq.quantize_per_tensor(x, *parameters), *parameters)


class Accumulator(torch.nn.Module):
    """An int8 convolution and float state. Its scales are powers of two, so it is nearly exact."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(8, 4, 3, 3), requires_grad=False)
        self.register_buffer("total", torch.ones(1, 8, 4, 4))

    def forward(self, x):
        # This changes nothing, but takes much RAM unless it is split.
        large = snap(torch.nn.functional.interpolate(snap(x, 2**-5), scale_factor=8), 2**-5)
        x = torch.nn.functional.max_pool2d(large, 8)
        y = snap(torch.nn.functional.conv2d(snap(x, 2**-5), snap(self.weight, 2**-5)), 2**-2)
        self.total.add_(y)
        return y, self.total + 1, torch.ones(2)

    def reset(self):
        self.total.zero_()

    def read(self):
        return self.total + 1


class Pool(torch.nn.Module):
    def forward(self, x):
        return snap(torch.nn.functional.avg_pool2d(snap(x, 0.1), 2), 0.1)


def save(module, path):
    torch.export.save(torch.export.export(module, (torch.zeros(SHAPE),)), path)
    return path


def load_delegate(bundle, folder):
    library = Path(stock_runtime.__file__)
    include = library.parents[2] / "include"
    (folder / "CMakeLists.txt").write_text(
        PROJECT.format(library=library, include=include, bundle=bundle)
    )
    subprocess.run(["cmake", "-GNinja", "-S", folder, "-B", folder / "build"], check=True)
    subprocess.run(["cmake", "--build", folder / "build"], check=True)
    ctypes.CDLL(folder / "build" / "libdelegate.so")


def load(results):
    return Runtime.get().load_program(results.pte).load_method("forward")


def check_methods(client, inputs, options):
    """Only the main method is loaded at the start, and a later one must not reset the state."""
    first, second, third = (("forward", x) for x in inputs)
    calls = [first, ("read",), second, ("reset",), ("read",), third, ("read",)]
    job = client.run(Accumulator(), client.Calls(calls), **options)
    program, methods = Runtime.get().load_program(job.pte), {}
    rows = {name: zip(*job.outputs_of(name), strict=True) for name, *_ in calls}
    for name, *arguments in calls:
        methods[name] = methods.get(name) or program.load_method(name)
        outputs = methods[name].execute(arguments)
        for actual, profiled in zip(outputs, next(rows[name], ()), strict=True):
            np.testing.assert_array_equal(actual.numpy(), profiled)
    assert (job.outputs_of("read")[0][1] == 1).all()


# One test, since the delegate takes long to build and a process can register it only once.
def test_the_stock_runtime_runs_programs_with_the_delegate(tmp_path):
    torch.manual_seed(0)
    paddock, module = Cli(tmp_path), Accumulator()
    model = save(module, tmp_path / "model.pt2")
    inputs = torch.randn(CALLS, *SHAPE)
    write_arrays(tmp_path / "inputs.npz", "input", [inputs.numpy()])
    eager = [[y.clone() for y in module(x)] for x in inputs]
    # The split program has the kernels of the whole one, and those that move its tiles.
    split = paddock.compile(model, "--emit", "c", "--optimize", "size")
    assert split.report["profile"]["step_layers"]
    load_delegate(split.folder / "c", tmp_path)

    for flags, mem_ids in [
        ([], [1]),
        (["--region", "fast=256", "--target", "cortex-m85"], [1, 3]),
        (["--unplanned-inputs", "--unplanned-outputs"], [1]),
        (["--optimize", "size"], [1]),
    ]:
        results = paddock.run(model, "--input", tmp_path / "inputs.npz", *flags)
        (plan,) = deserialize_pte_binary(results.pte.read_bytes()).program.execution_plan
        assert list(np.flatnonzero(plan.non_const_buffer_sizes)) == mem_ids
        forward = load(results)
        for call, x in enumerate(inputs):
            outputs = forward.execute([x])
            for actual, profiled in zip(outputs, results.outputs, strict=True):
                np.testing.assert_array_equal(actual.numpy(), profiled[call])
            # A tie may round the other way, by one step in each call.
            torch.testing.assert_close(list(outputs), eager[call], atol=CALLS / 4, rtol=0)

    client = install_client(tmp_path / "site")
    for options in [{}, {"regions": {"fast": 1024}, "unplanned_inputs": True}]:
        check_methods(client, inputs, options)

    with pytest.raises(RuntimeError):
        load(paddock.compile(save(Pool(), tmp_path / "needs_another_kernel.pt2")))
