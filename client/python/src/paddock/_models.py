"""Modules and exported programs as .pt2 files. Only these need PyTorch."""

import contextlib
import io
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union
from unittest import mock

import numpy as np

from paddock._arrays import Arrays
from paddock._calls import Calls
from paddock._data_sets import DataSet
from paddock._onnx import input_ports, read_model, with_external_data
from paddock._tflite import input_ranks

if TYPE_CHECKING:
    import torch

Model: TypeAlias = Union[
    str,
    os.PathLike[str],
    "torch.nn.Module",
    "torch.export.ExportedProgram",
    Mapping[str, "torch.export.ExportedProgram"],
]


@contextlib.contextmanager
def evaluating(module: "torch.nn.Module") -> Iterator[None]:
    """As eval(), which quantized modules refuse, and undone afterwards."""
    training = [each for each in module.modules() if each.training]
    for each in training:
        each.training = False
    try:
        yield
    finally:
        for each in training:
            each.training = True


def export(module: "torch.nn.Module", inputs: Arrays) -> "torch.export.ExportedProgram":
    import torch

    if inputs is None or isinstance(inputs, str | os.PathLike):
        raise TypeError("a module needs example inputs to be exported: paddock.run(model, (x,))")

    def to_torch(value: Any) -> Any:
        return torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value

    arguments: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    if isinstance(inputs, Mapping):
        keywords = {name: to_torch(value) for name, value in inputs.items()}
    else:
        arguments = tuple(map(to_torch, inputs if isinstance(inputs, tuple | list) else (inputs,)))
    with evaluating(module):
        return torch.export.export(module, arguments, keywords)


def export_method(
    module: "torch.nn.Module", name: str, arguments: tuple[Any, ...]
) -> "torch.export.ExportedProgram":
    """The method stands in for forward, so that buffers have the same names in every export."""
    method = getattr(module, name, None)
    if not callable(method):
        raise TypeError(f"{type(module).__name__} has no method {name}")
    with mock.patch.object(module, "forward", method):
        return export(module, arguments)


def export_all(module: "torch.nn.Module", inputs: Arrays, calibration: Arrays) -> Model:
    examples = calibration.examples() if isinstance(calibration, Calls) else {}
    if isinstance(inputs, Calls):
        examples |= inputs.examples()
    if examples:
        return {name: export_method(module, name, each) for name, each in examples.items()}
    return export(module, inputs.example_for(module) if isinstance(inputs, DataSet) else inputs)


def exported_class(program: "torch.export.ExportedProgram") -> str:
    """The qualified name of the module's class, which heads each node's stack of modules."""
    for node in program.graph.nodes:
        for path, class_name in node.meta.get("nn_module_stack", {}).values():
            if not path:
                return str(class_name)
    return "torch.model"


class PackedModel(NamedTuple):
    name: str
    contents: bytes | Path
    #: The name is one of PyTorch's own, such as Sequential, so it says nothing of the model.
    is_anonymous: bool = False


class ModelInput(NamedTuple):
    name: str
    rank: int
    has_dynamic_batch: bool


def inputs_of(model: PackedModel) -> list[ModelInput]:
    """The tensors that a model takes, in order."""
    if ranks := input_ranks(model.contents):
        return [ModelInput(name, rank, False) for name, rank in ranks]
    if onnx := read_model(model.contents):
        shapes = {port.name: port.type.tensor.shape.dimensions for port in input_ports(onnx)}
        return [
            ModelInput(name.decode(), len(sizes), bool(sizes) and sizes[0].size <= 0)
            for name, sizes in shapes.items()
        ]
    file = model.contents if isinstance(model.contents, Path) else io.BytesIO(model.contents)
    try:
        with zipfile.ZipFile(file) as archive:
            name = next(name for name in archive.namelist() if name.endswith("models/model.json"))
            module = json.loads(archive.read(name))["graph_module"]
    except (zipfile.BadZipFile, StopIteration):
        raise ValueError(
            "a loader needs a .pt2, .tflite or .onnx file, to tell inputs from labels, and "
            f"{model.name} is none of them: pass an iterator with the inputs of each call"
        ) from None
    inputs = []
    for spec in module["signature"]["input_specs"]:
        if tensor := spec.get("user_input", {}).get("arg", {}).get("as_tensor"):
            sizes = module["graph"]["tensor_values"][tensor["name"]]["sizes"]
            inputs.append(
                ModelInput(tensor["name"], len(sizes), bool(sizes) and "as_expr" in sizes[0])
            )
    return inputs


def pack_model(model: Model, inputs: Arrays, calibration: Arrays = None) -> PackedModel:
    """Of a module, it exports the methods that the inputs or the calibration call."""
    if isinstance(model, str | os.PathLike):
        return PackedModel(Path(model).name, with_external_data(Path(model)))

    import torch

    if isinstance(model, torch.nn.Module):
        class_name = f"{type(model).__module__}.{type(model).__name__}"
        model = export_all(model, inputs, calibration)
    elif isinstance(model, Mapping) and model:
        class_name = exported_class(next(iter(model.values())))
    elif isinstance(model, torch.export.ExportedProgram):
        class_name = exported_class(model)
    else:
        raise TypeError(
            f"a model is a Module, an ExportedProgram or a path, not {type(model).__name__}"
        )
    file = io.BytesIO()
    if isinstance(model, Mapping):
        from torch.export.pt2_archive._package import package_pt2

        package_pt2(file, exported_programs=dict(model))
    else:
        torch.export.save(model, file)
    name = class_name.rpartition(".")[2]
    return PackedModel(f"{name}.pt2", file.getvalue(), class_name.startswith("torch."))
