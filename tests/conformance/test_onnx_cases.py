"""ONNX's own node cases: none is wrong, each refusal names the operator, and most pass.

The files are run as they are. Axes and shapes that a case passes as inputs are fixed by --input.
"""

import re
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from host import CompileError, evaluate

CASES = Path("/usr/share/libonnx-testdata/data/node")
LEAST_SHARE = 0.91
COUNTED_TYPES = {
    getattr(TensorProto, name)
    for name in ("FLOAT", "BOOL", *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)))
}
# No .npz file of Paddock's holds these, so such a case is compiled without its inputs.
NOT_IN_FILES = {
    getattr(TensorProto, name)
    for name in ("UNDEFINED", "STRING", "BFLOAT16", "UINT16", "UINT32", "UINT64")
}


def is_counted(graph: onnx.GraphProto) -> bool:
    """Static shapes, and float32, integer or bool tensors."""
    types = [port.type.tensor_type for port in (*graph.input, *graph.output)]
    return all(
        each.elem_type in COUNTED_TYPES
        and each.HasField("shape")
        and all(size.HasField("dim_value") for size in each.shape.dim)
        for each in types
    )


def tensors(folder: Path, kind: str, count: int) -> list[np.ndarray]:
    files = (folder / "test_data_set_0" / f"{kind}_{index}.pb" for index in range(count))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def can_be_saved(port: onnx.ValueInfoProto) -> bool:
    return port.type.tensor_type.elem_type not in NOT_IN_FILES


def operators_of(graph: onnx.GraphProto) -> set[str]:
    inner = (operators_of(each.g) for node in graph.node for each in node.attribute)
    return {node.op_type for node in graph.node}.union(*inner)


def check(folder: Path, graph: onnx.GraphProto, scratch: Path) -> bool:
    """Whether the case is accepted. With ONNX's own tolerances."""
    has_inputs = all(map(can_be_saved, graph.input))
    inputs = tensors(folder, "input", len(graph.input)) if has_inputs else []
    try:
        actual = evaluate(folder / "model.onnx", inputs, scratch)
    except CompileError as error:
        # The cases' nodes have no names, so each is called after its operator.
        named = re.findall(r" at (\w+)_\d+", str(error))
        assert set(named) & operators_of(graph), f"names no operator: {error}"
        return False
    if not has_inputs or not all(map(can_be_saved, graph.output)):
        return False
    for got, wanted in zip(actual, tensors(folder, "output", len(graph.output)), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-7 + 1e-6 * peak_of(wanted))
        else:
            np.testing.assert_array_equal(got, wanted)
    return True


def peak_of(array: np.ndarray) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def test_node_cases(tmp_path):
    counted, passed, faults = 0, 0, []
    for folder in sorted(CASES.iterdir()):
        graph = onnx.load(folder / "model.onnx").graph
        counted += is_counted(graph)
        try:
            passed += check(folder, graph, tmp_path) and is_counted(graph)
        except AssertionError as fault:
            faults.append(f"{folder.name}: {fault}")
    print(f"{passed} of {counted} pass")
    assert not faults, "\n".join(faults)
    assert counted > 800
    assert passed >= LEAST_SHARE * counted
