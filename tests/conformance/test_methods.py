"""Modules with several methods, against PyTorch and in ExecuTorch's own runtime."""

import copy

import numpy as np
import pytest
import torch
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.kernels import quantized  # noqa: F401  Registers the quantized kernels.
from executorch.runtime import Runtime
from torch import nn

from python_client import install_client


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    return install_client(tmp_path_factory.mktemp("site"))


class Stream(nn.Module):
    """Its log is full after four steps, so a step that is not called must not be computed."""

    def __init__(self):
        super().__init__()
        self.conv, self.head = nn.Conv1d(4, 8, 3), nn.Linear(8, 5)
        self.register_buffer("history", torch.randn(1, 4, 6))
        self.register_buffer("gain", torch.ones(1), persistent=False)
        self.register_buffer("log", torch.zeros(4, 5))
        self.register_buffer("count", torch.zeros(1, dtype=torch.int64))

    def scores(self):
        return self.head(self.conv(self.history).relu().mean(2))

    def step(self, frame):
        self.history.copy_(torch.cat([self.history[:, :, 2:], frame * self.gain], 2))
        scores = self.scores()
        self.log.index_copy_(0, self.count, scores)
        self.count.add_(1)
        return scores

    def reset(self):
        for buffer in (self.history, self.log, self.count):
            buffer.zero_()

    def set_gain(self, gain):
        self.gain.copy_(gain)

    def summary(self):
        return self.log.sum(0), self.count.clone()


def calls_of(rounds):
    calls = []
    for _ in range(rounds):
        steps = [("step", torch.randn(1, 4, 2)) for _ in range(4)]
        calls += [steps[0], ("set_gain", torch.rand(1) + 0.5), *steps[1:]]
        calls += [("summary",), ("scores",), ("reset",)]
    return calls


def results_of(module, calls):
    module, results = copy.deepcopy(module), []
    with torch.no_grad():
        for name, *arguments in calls:
            result = getattr(module, name)(*arguments)
            results.append((name, *(result if isinstance(result, tuple) else [result])))
    return [(name, *(each for each in rest if each is not None)) for name, *rest in results]


@pytest.fixture
def case():
    torch.manual_seed(0)
    module, calls = Stream(), calls_of(2)
    return module, calls, results_of(module, calls)


@pytest.mark.parametrize(
    ("target", "calibrated"), [("cortex-m55", False), ("cortex-m55", True), ("ethos-u85-256", True)]
)
def test_a_module_runs_as_in_pytorch(client, case, target, calibrated):
    module, calls, results = case
    options = {"calibration": client.Calls(calls_of(12)), "min_sqnr": 20} if calibrated else {}
    job = client.run(
        module,
        client.Calls(calls),
        expect=client.Calls(results),
        target=target,
        target_calls=len(calls),
        **options,
    )
    assert job.report.output_check.passed
    assert len(job.report.accuracy.outputs) == 4
    assert job.outputs[0].shape == (8, 1, 5)
    np.testing.assert_array_equal(job.outputs_of("summary")[1], [[4], [4]])
    assert all(method.profile.cycles > 0 for method in job.report.methods)


@pytest.mark.parametrize("calibrated", [False, True])
def test_the_stock_runtime_shares_the_state(client, case, calibrated):
    module, calls, results = case
    options = {"calibration": client.Calls(calls_of(12))} if calibrated else {}
    job = client.compile(module, client.Calls(calls), target="portable", **options)
    program = Runtime.get().load_program(job.pte)
    assert program.method_names == {"step", "reset", "set_gain", "summary", "scores"}
    # The main method is called first. The others are loaded late, which must not reset the state.
    methods = {}
    for (name, *arguments), (_, *expected) in zip(calls, results, strict=True):
        methods[name] = methods.get(name) or program.load_method(name)
        actual = list(methods[name].execute(arguments))
        torch.testing.assert_close(actual, expected, atol=0.05 if calibrated else 1e-5, rtol=0)
    if not calibrated:
        assert job.pte.count(module.conv.weight.detach().numpy().tobytes()) == 1


@pytest.mark.parametrize("target", ["TOSA-1.0+FP", "vgf"])
def test_executorch_reads_the_methods_of_a_delegate(client, case, target):
    module, calls, _ = case
    job = client.compile(module, client.Calls(calls), target=target)
    plans = deserialize_pte_binary(job.pte).program.execution_plan
    assert [plan.name for plan in plans] == [method.name for method in job.report.methods]
    assert len({tuple(plan.non_const_buffer_sizes) for plan in plans}) == 1
    for plan, method in zip(plans, job.report.methods, strict=True):
        assert (len(plan.inputs), len(plan.outputs)) == (len(method.inputs), len(method.outputs))
        assert len(plan.delegates) == method.graph.partitions


class Gated(nn.Module):
    """Its methods branch, loop, transform and select, and only `tick` touches `ticks`."""

    def __init__(self):
        super().__init__()
        self.mix, self.head, self.gru = nn.Linear(8, 8), nn.Linear(8, 4), nn.GRU(8, 8)
        self.register_buffer("hidden", torch.zeros(1, 8))
        self.register_buffer("ticks", torch.zeros(1))

    def step(self, x):
        sides = (lambda x, h: (self.mix(x) + h).tanh()), (lambda x, h: h / 2)
        self.hidden.copy_(torch.cond(x.sum() > 0, *sides, (x, self.hidden.clone())))
        return self.head(self.hidden)

    def settle(self, count):
        def body(i, h):
            return i + 1, self.mix(h).tanh()

        start = torch.tensor(0), self.hidden.clone()
        return torch.while_loop(lambda i, _: i < count, body, start)[1]

    def listen(self, frames):
        self.hidden.copy_(self.gru(frames, self.hidden)[1])

    def peaks(self):
        return torch.fft.rfft(self.hidden).abs().topk(2).values

    def tick(self):
        self.ticks.add_(1)

    def idle(self):
        pass


def gated_calls(rounds):
    calls = []
    for _ in range(rounds):
        calls += [("step", torch.randn(1, 8) + shift) for shift in (2, -2)]
        calls += [("settle", torch.tensor(3)), ("listen", torch.randn(2, 8))]
        calls += [("peaks",), ("tick",), ("idle",)]
    return calls


@pytest.mark.filterwarnings("ignore:The tensor attributes")
@pytest.mark.parametrize("target", ["cortex-m55", "ethos-u55-128"])
def test_each_method_has_its_own_path(client, target):
    torch.manual_seed(0)
    module, calls = Gated(), gated_calls(1)
    job = client.run(
        module,
        client.Calls(calls),
        expect=client.Calls(results_of(module, calls)),
        calibration=client.Calls(gated_calls(16)),
        min_sqnr=20,
        target=target,
    )
    assert job.report.output_check.passed
    methods = {method.name: method for method in job.report.methods}
    assert "took its true side" in methods["step"].profile.path[0]
    assert "made 3 iterations" in methods["settle"].profile.path[0]
    assert not methods["listen"].profile.path
    assert not methods["idle"].profile.layers
    products = [layer.kernel for layer in methods["step"].profile.layers if layer.op == "CONV2D"]
    assert len(products) == 2 and not any("float" in kernel for kernel in products)


class Cache(nn.Module):
    """Only some orders of calls make sense."""

    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(2, 4))
        self.register_buffer("count", torch.zeros(1, dtype=torch.int64))

    def push(self, row):
        self.rows.index_copy_(0, self.count, row)
        self.count.add_(1)

    def drain(self):
        last = self.rows.index_select(0, self.count - 1)
        self.count.zero_()
        return last


def test_calls_keep_their_order(client):
    torch.manual_seed(0)
    rounds = [[("push", row) for row in torch.randn(2, 1, 4)] + [("drain",)] for _ in range(8)]
    calls = client.Calls(call for each in rounds for call in each)
    report = client.run(Cache(), client.Calls(rounds[0]), calibration=calls).report
    assert report.output_check.passed
    assert any("drain was not timed" in note for note in report.notes)
    assert [method.name for method in report.methods if method.profile.cycles] == ["push"]
