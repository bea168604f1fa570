"""Weights that torchao quantized stay packed, and give PyTorch's results."""

import numpy as np
import pytest
import torch
from torch import nn
from torchao.quantization import Int8WeightOnlyConfig, IntxWeightOnlyConfig, MappingType, quantize_
from torchao.quantization.granularity import PerAxis, PerGroup
from torchao.utils import unwrap_tensor_subclass

from programs import write_arrays

GROUPS = IntxWeightOnlyConfig(torch.int4, PerGroup(32))
ASYMMETRIC = IntxWeightOnlyConfig(torch.int4, PerGroup(64), MappingType.ASYMMETRIC)


def normed():
    norm = nn.BatchNorm1d(128)
    norm.running_var.uniform_(0.5, 2)
    return nn.Sequential(nn.Linear(256, 128), norm, nn.ReLU())


def flattened():
    """Layout choice would like to reorder the columns of the last layer, across their groups."""
    return nn.Sequential(nn.Conv2d(1, 8, 3), nn.Flatten(), nn.Linear(8 * 8 * 8, 128))


def embedded():
    return nn.Sequential(nn.Embedding(300, 128), nn.Linear(128, 64))


# The model, its input, how it is quantized, and the most bits that a weight may then take.
CASES = {
    "groups": (normed, lambda: torch.randn(2, 256), GROUPS, 5.8),
    "asymmetric": (flattened, lambda: torch.randn(1, 1, 10, 10), ASYMMETRIC, 5),
    "rows": (
        normed,
        lambda: torch.randn(2, 256),
        IntxWeightOnlyConfig(torch.int8, PerAxis(0)),
        8.5,
    ),
    "int8": (normed, lambda: torch.randn(2, 256), Int8WeightOnlyConfig(), 8.5),
    "embedding": (embedded, lambda: torch.randint(300, (1, 9)), GROUPS, 5.5),
    "large": (
        lambda: nn.Sequential(nn.Linear(1024, 512)),
        lambda: torch.randn(1, 1024),
        GROUPS,
        5.4,
    ),
}


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_weights_stay_packed(paddock, tmp_path, name, decomposed):
    make, draw, config, most_bits = CASES[name]
    torch.manual_seed(0)
    model, x = make().eval(), draw()
    weights = sum(each.numel() for each in model.parameters() if each.dim() == 2)
    quantize_(model, config, lambda module, _: isinstance(module, nn.Linear | nn.Embedding))
    with torch.no_grad():
        expected = model(x).numpy()
        program = torch.export.export(unwrap_tensor_subclass(model), (x,))
    torch.export.save(program.run_decompositions() if decomposed else program, tmp_path / "m.pt2")
    write_arrays(tmp_path / "inputs.npz", "input", [x.numpy()])

    results = paddock.run(tmp_path / "m.pt2", "--input", tmp_path / "inputs.npz")
    np.testing.assert_allclose(results.outputs[0], expected, atol=2e-5)
    assert 8 * int(results.report["memory"]["constant_bytes"]) / weights < most_bits
