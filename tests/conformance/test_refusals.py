"""One message lists all the operators of an export that Paddock lacks."""

import re

import torch
from torch import nn
from torch._higher_order_ops import while_loop
from torch.export.pt2_archive._package import package_pt2

from table.case import Net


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
    wanted = {"digamma", "lgamma", "special_i1", "i0", "special_bessel_j0", "flip", "polygamma"}
    assert set(listed) == wanted
    assert all(re.search(r"test_refusals\.py:\d+", place) for place in listed.values())
    assert " in head " in listed["special_bessel_j0"]


def test_so_are_those_of_every_method_and_of_loops(paddock, tmp_path):
    def looping(_, x):
        return while_loop(lambda x: x.lgamma().sum() > 0, lambda x: (x.i0(),), (x,))

    bodies = {
        "first": lambda _, x: x.digamma(),
        "sound": lambda _, x: x.relu(),
        "last": looping,
    }
    example = (torch.rand(4),)
    programs = {name: torch.export.export(Net(body), example) for name, body in bodies.items()}
    package_pt2(tmp_path / "model.pt2", exported_programs=programs)
    message = paddock.refusal("compile", tmp_path / "model.pt2")

    assert set(re.findall(r"aten\.(\w+)", message)) == {"digamma", "lgamma", "i0"}
    assert set(re.findall(r"the method (\w+)", message)) == {"first", "last"}
