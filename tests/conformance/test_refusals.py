"""One message lists all the operators of an export that Paddock lacks."""

import re

import torch
from torch import nn


class Head(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            return torch.special.bessel_j0(x).relu()


class Unsupported(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = Head()

    def forward(self, x):
        x = torch.digamma(x) * torch.lgamma(torch.ones(4))
        x = torch.cond(
            x.sum() > 0, lambda x: torch.special.i1(x), lambda x: torch.erfc(x).i0(), [x]
        )
        return self.head(x).tanh(), torch.nonzero(x).flip(0).float().polygamma(1)


def test_each_is_named_with_its_module_and_line(paddock, tmp_path):
    torch.export.save(torch.export.export(Unsupported(), (torch.rand(4),)), tmp_path / "model.pt2")
    message = paddock.refusal("compile", tmp_path / "model.pt2")

    listed = dict(re.findall(r"^  aten\.(\w+)\.\w+ at (.*): ", message, re.MULTILINE))
    wanted = {"digamma", "lgamma", "special_i1", "i0", "special_bessel_j0", "nonzero", "polygamma"}
    assert set(listed) == wanted
    assert all(re.search(r"test_refusals\.py:\d+", place) for place in listed.values())
    assert " in head " in listed["special_bessel_j0"]
