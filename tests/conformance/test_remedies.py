"""What a refusal of an operator tells the user to do must work."""

import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from programs import ROOT, write_arrays
from table.case import Net

DECOMPOSED = {
    "addr": lambda x: torch.addr(x, x[0], x[1]),
    "atleast_3d": lambda x: torch.atleast_3d(x),
    "binary_cross_entropy": lambda x: F.binary_cross_entropy(x, x.T),
    "binary_cross_entropy_with_logits": lambda x: F.binary_cross_entropy_with_logits(x, x.T),
    "block_diag": lambda x: torch.block_diag(x, x),
    "cartesian_prod": lambda x: torch.cartesian_prod(x[0], x[1]),
    "column_stack": lambda x: torch.column_stack([x, x]),
    "cosine_embedding_loss": lambda x: F.cosine_embedding_loss(x, x.T, torch.ones(4)),
    "cross": lambda x: torch.cross(x[:, :3], x[:, 1:], 1),
    "cross_entropy_loss": lambda x: F.cross_entropy(x, x.T),
    "cumulative_trapezoid": lambda x: torch.cumulative_trapezoid(x),
    "deg2rad": lambda x: torch.deg2rad(x),
    "diag": lambda x: torch.diag(x),
    "diag_embed": lambda x: torch.diag_embed(x),
    "diagflat": lambda x: torch.diagflat(x[0]),
    "dsplit": lambda x: torch.dsplit(x[None], 2)[1],
    "dstack": lambda x: torch.dstack([x, x]),
    "gradient": lambda x: torch.gradient(x, dim=1)[0],
    "heaviside": lambda x: torch.heaviside(x - 0.5, x),
    "hsplit": lambda x: torch.hsplit(x, 2)[1],
    "huber_loss": lambda x: F.huber_loss(x, x.T),
    "inner": lambda x: torch.inner(x, x),
    "isin": lambda x: torch.isin(x, x[0]),
    "isreal": lambda x: torch.isreal(x),
    "kl_div": lambda x: F.kl_div(x, x.T, reduction="sum"),
    "kron": lambda x: torch.kron(x, x),
    "linalg_cross": lambda x: torch.linalg.cross(x[:, :3], x[:, 1:]),
    "linalg_diagonal": lambda x: torch.linalg.diagonal(x),
    "linalg_matrix_norm": lambda x: torch.linalg.matrix_norm(x),
    "linalg_matrix_power": lambda x: torch.linalg.matrix_power(x, 3),
    "linalg_multi_dot": lambda x: torch.linalg.multi_dot([x, x, x]),
    "linalg_vander": lambda x: torch.linalg.vander(x[0]),
    "linalg_vecdot": lambda x: torch.linalg.vecdot(x, x),
    "logaddexp2": lambda x: torch.logaddexp2(x, x.T),
    "logspace": lambda x: x + torch.logspace(0, 1, 4),
    "margin_ranking_loss": lambda x: F.margin_ranking_loss(x, x.T, x),
    "matrix_power": lambda x: torch.matrix_power(x, 3),
    "nanmean": lambda x: torch.nanmean(x, 1),
    "nansum": lambda x: torch.nansum(x, 1),
    "rad2deg": lambda x: torch.rad2deg(x),
    "renorm": lambda x: torch.renorm(x, 2, 0, 1),
    "rot90": lambda x: torch.rot90(x),
    "sinc": lambda x: torch.sinc(x),
    "smooth_l1_loss": lambda x: F.smooth_l1_loss(x, x.T),
    "soft_margin_loss": lambda x: F.soft_margin_loss(x, x.T),
    "special_entr": lambda x: torch.special.entr(x),
    "special_ndtr": lambda x: torch.special.ndtr(x),
    "special_round": lambda x: torch.special.round(x * 9),
    "special_sinc": lambda x: torch.special.sinc(x),
    "special_xlog1py": lambda x: torch.special.xlog1py(x, x),
    "special_xlogy": lambda x: torch.special.xlogy(x, x),
    "sum_to_size": lambda x: x.sum_to_size(1, 4),
    "take": lambda x: torch.take(x, torch.tensor([1, 5])),
    "trace": lambda x: torch.trace(x),
    "trapezoid": lambda x: torch.trapezoid(x),
    "trapz": lambda x: torch.trapz(x),
    "triplet_margin_loss": lambda x: F.triplet_margin_loss(x, x.T, x * 2),
    "vsplit": lambda x: torch.vsplit(x, 2)[1],
    "xlogy": lambda x: torch.xlogy(x, x),
}


@pytest.fixture
def x():
    return torch.rand(4, 4, generator=torch.Generator().manual_seed(0))


def export(function, x):
    return torch.export.export(Net(lambda _, x: function(x)), (x,))


def saved(program, folder):
    torch.export.save(program, folder / "model.pt2")
    return folder / "model.pt2"


def assert_computes(paddock, program, x, expected, folder):
    write_arrays(folder / "x.npz", "input", [x.numpy()])
    flags = ("--target", "TOSA-1.0+INT+FP", "--input", folder / "x.npz")
    (actual,) = paddock.run(saved(program, folder), *flags).outputs
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_every_operator_with_that_remedy_is_tried():
    source = (ROOT / "core/frontends/pt2/unknown_operator.cc").read_text()
    listed = re.search(r"kDecomposedByPytorch =(.*?);", source, re.DOTALL)[1]
    assert set(re.findall(r"\w+", listed)) == set(DECOMPOSED)


@pytest.mark.parametrize("name", DECOMPOSED)
def test_run_decompositions_helps_where_it_is_advised(paddock, tmp_path, x, name):
    program = export(DECOMPOSED[name], x)
    assert "run_decompositions()" in paddock.refusal("compile", saved(program, tmp_path))
    assert_computes(paddock, program.run_decompositions(), x, DECOMPOSED[name](x), tmp_path)


@pytest.mark.parametrize("function", [torch.matrix_exp, torch.lgamma, lambda x: torch.cdist(x, x)])
def test_it_is_not_advised_where_it_would_not_help(paddock, tmp_path, x, function):
    program = export(function, x)
    for form in (program, program.run_decompositions()):
        message = paddock.refusal("compile", saved(form, tmp_path))
        assert "docs/operators.md" in message and "run_decompositions" not in message


def test_an_operator_with_a_side_effect_is_named_before_decomposing(paddock, tmp_path, x):
    program = export(torch.inverse, x)
    decomposed = paddock.refusal("compile", saved(program.run_decompositions(), tmp_path))
    assert "export without run_decompositions()" in decomposed
    assert "aten.inverse" in paddock.refusal("compile", saved(program, tmp_path))


def test_the_formula_for_a_matrix_norm_is_that_norm(paddock, tmp_path, x):
    program = export(lambda x: torch.linalg.norm(x, 1), x)
    assert "x.abs().sum(-2).amax(-1)" in paddock.refusal("compile", saved(program, tmp_path))
    program = export(lambda x: x.abs().sum(-2).amax(-1), x)
    assert_computes(paddock, program, x, torch.linalg.norm(x, 1), tmp_path)
