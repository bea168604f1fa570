"""What the table cannot hold of PyTorch's branches, loops and long sequences."""

import copy
import operator

import pytest
import torch
from torch import nn
from torch._higher_order_ops import associative_scan
from torch.utils._pytree import tree_leaves

from agreement import assert_agree
from programs import write_arrays
from table.case import INT8, Case, Net, normal
from table.export import run
from table.quantize import make_quantizer, output_scales
from table.saved import Tolerance, float_tolerance

pytestmark = pytest.mark.filterwarnings("ignore:The tensor attributes")


def saved(paddock, program, calls):
    """The arguments of a job."""
    model, inputs = paddock.scratch / "model.pt2", paddock.scratch / "inputs.npz"
    torch.export.save(program, model)
    write_arrays(inputs, "input", [torch.stack(each).numpy() for each in zip(*calls, strict=True)])
    return model, "--input", inputs


@torch.no_grad()
def export(module, calls):
    return torch.export.export(copy.deepcopy(module), calls[0])


def check(paddock, module, calls, program=None):
    expected = [each.numpy() for each in run(module, calls)]
    results = paddock.run(*saved(paddock, program or export(module, calls), calls))
    assert_agree(results.outputs, expected, list(map(float_tolerance, expected)))
    return results.report


def draw(count, *shape):
    torch.manual_seed(0)
    return [(torch.randn(shape),) for _ in range(count)]


@pytest.mark.parametrize(
    "layer",
    [
        nn.LSTM(3, 5, batch_first=True, bidirectional=True, proj_size=4),
        nn.GRU(3, 5, batch_first=True),
        nn.RNN(3, 5, batch_first=True, bias=False),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_a_long_sequence_is_a_loop(paddock, layer):
    layers = check(paddock, layer, draw(1, 2, 40, 3))["profile"]["layers"]
    assert len(layers) < 40


def test_a_buffer_is_written_only_where_the_write_runs(paddock):
    def model(m, x):
        def count(y):
            m.total.add_(y)
            return y + 1

        def step(y):
            m.steps.add_(1)
            return (y * 2,)

        y = torch.cond(x.sum() > 0, count, torch.neg, (x,))
        (y,) = torch.while_loop(lambda y: y.abs().sum() < 9, step, (y,))
        return y + m.total, m.steps + 0

    calls = draw(6, 4)
    module = Case(Net(model, total=normal(4), steps=normal(1))).build()
    check(paddock, module, calls)


def test_an_index_is_checked_in_every_iteration_that_runs(paddock):
    def model(x, count):
        def step(i, total):
            return i + 1, total + x.index_select(0, i[None])

        return torch.while_loop(lambda i, _: i < count, step, (torch.tensor(0), torch.zeros(1)))[1]

    module = Case(model).build()
    calls = [(torch.arange(4.0), torch.tensor(count)) for count in (0, 4, 5)]
    program = export(module, calls[1:])
    check(paddock, module, calls[:2], program)
    assert "an index is outside 0..3" in paddock.refusal("run", *saved(paddock, program, calls))


def test_slices_that_move_with_the_loop(paddock):
    def model(x):
        def step(i, total):
            t = i.item()
            torch._check(t >= 0)
            torch._check(t < 40)
            return i + 1, total + x[2 * t : 2 * t + 2] * x.narrow(0, t, 2) * x[t]

        return torch.while_loop(lambda i, _: i < 40, step, (torch.tensor(0), torch.zeros(2)))

    module, calls = Case(model).build(), draw(1, 80)
    program = export(module, calls)
    # PyTorch 2.13 makes these sums, but can save only additions.
    body = program.graph_module.while_loop_body_graph_0.graph
    for node in body.find_nodes(op="call_function", target=torch.sym_sum):
        total, *between, last = node.args[0]
        for term in between:
            with body.inserting_before(node):
                total = body.call_function(operator.add, (total, term))
            total.meta = node.meta
        node.target, node.args = operator.add, (total, last)
    check(paddock, module, calls, program)


def test_an_associative_scan_is_taken_once_it_is_decomposed(paddock):
    module = Case(lambda x: associative_scan(torch.mul, x, 1, combine_mode="generic")).build()
    calls = draw(1, 2, 5)
    program = export(module, calls)
    assert "run_decompositions()" in paddock.refusal("run", *saved(paddock, program, calls))
    check(paddock, module, calls, program.run_decompositions())


def branching(m, x):
    return torch.cond(x.sum() > 0, lambda y: m.a(y).relu(), torch.sigmoid, (x,))


def looping(m, x):
    return torch.while_loop(lambda y: (y.sum() < 40).squeeze(), lambda y: (y + y,), (x.abs(),))


@pytest.mark.parametrize("model", [branching, looping])
def test_subgraphs_that_pt2e_has_quantized(paddock, model):
    case, calls = Case(Net(model, a=nn.Linear(4, 4))), draw(6, 2, 4)
    module = export(case.build(), calls).module(check_guards=False)
    quantized = make_quantizer(case, INT8)._quantize_with_submodules(module, calls)
    program = torch.export.export(quantized, calls[0])
    subgraphs = list(program.graph_module.children())
    assert all("quantize_per_tensor" in each.code for each in subgraphs)
    expected = [each.numpy() for each in tree_leaves(run(program.module(), calls))]
    (step,) = output_scales(program.module(check_guards=False))
    outputs = paddock.run(*saved(paddock, program, calls)).outputs
    assert_agree(outputs, expected, [Tolerance(atol=1.05 * step)])


def test_a_state_that_the_model_returns_is_fed_back(paddock):
    """The input gives the state's batch, and the state is channels-last on the way out only."""

    def model(state, x):
        total = (state + x).contiguous(memory_format=torch.channels_last)
        return total, total * 2

    batch, calls = {0: torch.export.Dim("batch")}, draw(3, 4, 2, 3, 3)
    traced = torch.ones(2, 2, 3, 3), torch.ones(2, 2, 3, 3)
    program = torch.export.export(Case(model).build(), traced, dynamic_shapes=((batch, batch),))
    results = paddock.run(*saved(paddock, program, calls), "--state", "input_0=output_0")
    expected = [2 * torch.stack(tree_leaves(calls)).cumsum(0).numpy()]
    assert_agree(results.outputs, expected, [float_tolerance(expected[0])])
    assert [port["name"] for port in results.report["outputs"]] == ["output_0"]
