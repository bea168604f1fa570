"""Models that torchao quantized dynamically give PyTorch's results, and multiply in integers."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
from torch import nn
from torchao.quantization import (
    Int8DynamicActivationInt8WeightConfig,
    Int8DynamicActivationIntxWeightConfig,
    MappingType,
    PerAxis,
    PerGroup,
    PerTensor,
    quantize_,
)
from torchao.quantization import quant_primitives as affine
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
from torchao.utils import unwrap_tensor_subclass

from agreement import sqnr_db
from programs import write_arrays
from stock import run_stock
from table.case import Net

qd = torch.ops.quantized_decomposed
INT8 = -128, 127, torch.int8
UINT8 = 0, 255, torch.uint8
WIDTH, HEADS, TOKENS = 64, 4, 16


def per_tensor(choose, codes):
    def steps(x):
        scale, zero_point = choose(x, *codes[:2], 2**-12, codes[2])
        q = qd.quantize_per_tensor.tensor(x, scale, zero_point, *codes)
        return q, scale, zero_point, qd.dequantize_per_tensor.tensor(q, scale, zero_point, *codes)

    return steps


def per_token(choose):
    def steps(x):
        scale, zero_point = choose(x, torch.int8)
        q = qd.quantize_per_token(x, scale, zero_point, *INT8)
        return q, scale, qd.dequantize_per_token(q, scale, zero_point, *INT8, torch.float32)

    return steps


def per_block(mapping, block, dtype=torch.int8, *bounds):
    def steps(x):
        scale, zero_point = affine.choose_qparams_affine(x, mapping, block, dtype, *bounds)
        q = affine.quantize_affine(x, block, scale, zero_point, dtype, *bounds)
        reals = affine.dequantize_affine(q, block, scale, zero_point, dtype, *bounds)
        return q, scale, zero_point, reals

    return steps


SCHEMES = [
    per_tensor(qd.choose_qparams.tensor, INT8),
    per_tensor(qd.choose_qparams.tensor, UINT8),
    per_tensor(qd.choose_qparams_symmetric.tensor, INT8),
    per_tensor(qd.choose_qparams_symmetric.tensor, UINT8),
    per_token(qd.choose_qparams_per_token),
    per_token(qd.choose_qparams_per_token_asymmetric),
    per_block(MappingType.ASYMMETRIC, (1, 1, 24)),
    per_block(MappingType.ASYMMETRIC, (1, 1, 8), torch.uint8, 0, 15),
    per_block(MappingType.SYMMETRIC, (1, 1, 24)),
    per_block(MappingType.SYMMETRIC, (2, 8, 24), torch.int8, -127, 127),
    per_block(MappingType.SYMMETRIC_NO_CLIPPING_ERR, (1, 1, 12)),
    per_block(MappingType.ASYMMETRIC, (1, 4, 1)),
    per_block(MappingType.SYMMETRIC, (1, 1, 24), torch.int16),
]
# The last two have no kernel: one's blocks are not rows, and the other's codes are not bytes.
SCHEMES_WITH_KERNELS = len(SCHEMES) - 2


def save(program, x, folder):
    folder.mkdir(exist_ok=True)
    torch.export.save(program, folder / "model.pt2")
    write_arrays(folder / "inputs.npz", "input", [x.numpy()])
    return folder / "model.pt2", "--input", folder / "inputs.npz"


def kernels_of(results):
    return [
        layer["kernel"].removeprefix("helium_") for layer in results.report["profile"]["layers"]
    ]


@pytest.fixture(scope="module")
def every_scheme(tmp_path_factory):
    torch.manual_seed(0)
    x = torch.randn(2, 8, 24) * 3
    x[0, 0], x[0, 1], x[0, 2], x[0, 3] = 0, x[0, 1].abs(), -x[0, 2].abs(), x[0, 3] * 1e-8
    # The scale is 1 and the zero point odd, so that these are ties.
    x[0, 4] = torch.cat([torch.tensor([-5.0, 250.0]), torch.arange(22) + 0.5])
    model = Net(lambda _, x: [tensor for steps in SCHEMES for tensor in steps(x)])
    arguments = save(torch.export.export(model, (x,)), x, tmp_path_factory.mktemp("schemes"))
    return arguments, [tensor.numpy() for tensor in model(x)]


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m0plus", "TOSA-1.0+INT+FP", "portable"])
def test_codes_and_scales_are_pytorchs(paddock, every_scheme, target):
    arguments, expected = every_scheme
    if target == "portable":
        outputs = run_stock(paddock, arguments[0], arguments[2])
    else:
        results = paddock.run(*arguments, "--target", target)
        outputs = results.outputs
    for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
        # An export declares some scales as float64, which PyTorch computes as float32.
        np.testing.assert_array_equal(ours, theirs.astype(ours.dtype), f"{index}", strict=True)
    if target == "cortex-m55":
        assert kernels_of(results).count("fake_quantize") == SCHEMES_WITH_KERNELS


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        normed = self.first_norm(x)
        parts = (self.query, self.key, self.value)
        heads = [part(normed).unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts]
        attended = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.mlp(self.second_norm(x))


def transformer(blocks=2):
    torch.manual_seed(0)
    model = nn.Sequential(*(Block() for _ in range(blocks)), nn.Linear(WIDTH, 10))
    return model.eval().requires_grad_(False), torch.randn(1, TOKENS, WIDTH)


def in_place(config):
    def export(model, x):
        model = copy.deepcopy(model)
        quantize_(model, config)
        return torch.export.export(unwrap_tensor_subclass(model), (x,))

    return export


def pt2e(model, x):
    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=True)
    quantizer = xnnpack.XNNPACKQuantizer().set_global(config)
    observed = prepare_pt2e(torch.export.export(model, (x,)).module(), quantizer)
    observed(x)
    return torch.export.export(convert_pt2e(observed), (x,))


# How a model is quantized, the kernel of its layers, and the most bits that a weight may take.
FLOWS = {
    "int8": (in_place(Int8DynamicActivationInt8WeightConfig()), "dynamic_linear", 11),
    "int8_asymmetric": (
        in_place(Int8DynamicActivationInt8WeightConfig(act_mapping_type=MappingType.ASYMMETRIC)),
        "dynamic_linear",
        11,
    ),
    "int8_per_tensor": (
        in_place(Int8DynamicActivationInt8WeightConfig(granularity=PerTensor())),
        "dynamic_linear",
        11,
    ),
    "intx_rows": (
        in_place(Int8DynamicActivationIntxWeightConfig(torch.int8, PerAxis(0))),
        "dynamic_linear",
        11,
    ),
    "int4_groups": (
        in_place(Int8DynamicActivationIntxWeightConfig(torch.int4, PerGroup(32))),
        "dynamic_linear_int4",
        8,
    ),
    "pt2e": (pt2e, "dynamic_linear", 11),
}


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("flow", FLOWS)
def test_a_layer_gives_pytorchs_floats(paddock, tmp_path, flow, decomposed):
    export, kernel, _ = FLOWS[flow]
    torch.manual_seed(0)
    x = torch.randn(2, 5, 96) + 0.5
    program = export(nn.Sequential(nn.Linear(96, 37)).requires_grad_(False), x)
    results = paddock.run(
        *save(program.run_decompositions() if decomposed else program, x, tmp_path)
    )
    np.testing.assert_allclose(results.outputs[0], program.module()(x), atol=2e-6)
    # Decomposing turns the operators of quantize_ into plain arithmetic.
    if flow == "pt2e" or not decomposed:
        assert kernels_of(results) == [kernel]


@pytest.mark.parametrize("flow", ["int8", "int4_groups", "pt2e"])
def test_a_transformer_multiplies_in_integers(paddock, tmp_path, flow):
    export, kernel, most_bits = FLOWS[flow]
    model, x = transformer(blocks=1)
    program = export(model, x)
    results = paddock.run(*save(program, x, tmp_path))

    # The last bit of a norm can change a code, so PyTorch's own noise is the measure.
    expected = program.module()(x).numpy()
    assert sqnr_db(results.outputs[0], expected) > sqnr_db(expected, model(x).numpy())
    layers = [module for module in model.modules() if isinstance(module, nn.Linear)]
    kernels = kernels_of(results)
    assert kernels.count(kernel) == len(layers)
    assert not any(name.startswith(("reference", "fake_quantize")) for name in kernels)
    weights = sum(layer.weight.numel() for layer in layers)
    assert 8 * int(results.report["memory"]["constant_bytes"]) / weights < most_bits


@pytest.mark.parametrize("flow", ["int8_asymmetric", "int4_groups", "pt2e"])
def test_other_targets_compute_in_float_or_with_calibrated_scales(paddock, tmp_path, flow):
    torch.manual_seed(0)
    x = torch.randn(8, 64)
    layers = nn.Sequential(nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 16)).requires_grad_(False)
    program = FLOWS[flow][0](layers, x)
    expected = program.module()(x).numpy()
    arguments = save(program, x, tmp_path)

    in_float = paddock.run(*arguments, "--target", "TOSA-1.0+INT+FP")
    calibrated = paddock.run(*arguments, "--target", "ethos-u55-128", "--calibration", arguments[2])
    assert sqnr_db(in_float.outputs[0], expected) > 50
    assert sqnr_db(calibrated.outputs[0], expected) > 30
    for results in (in_float, calibrated):
        assert results.report["graph"]["partitions"] == 1
        assert not results.report["graph"]["fallback_ops"]


def test_an_npu_without_calibration_says_what_it_needs(paddock, tmp_path):
    x = torch.randn(8, 64)
    program = pt2e(nn.Sequential(nn.Linear(64, 32)).requires_grad_(False), x)
    results = paddock.compile(*save(program, x, tmp_path), "--target", "ethos-u55-128")
    assert any("needs fixed scales" in note for note in results.report["notes"])
