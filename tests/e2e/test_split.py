"""Models that run in less RAM than their tensors take."""

import json

import numpy as np
import pytest

import networks
from programs import read_arrays


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    net = networks.Network(1, 3, 48, 48, quantized=True)
    x = net.conv(net.start, 8, 3, 2)
    net.add(x, net.conv(net.conv(net.conv(x, 96, 1), 96, 3, groups=96), 8, 1))
    return net.save(tmp_path_factory.mktemp("split") / "model.pt2")


def ram(report):
    return sum(int(region["used_bytes"]) for region in report["memory"]["regions"])


def run(daemon, model, folder, *flags):
    report = daemon.report("run", model, "--io", "int8", "--out", folder, *flags)
    return report, read_arrays(folder / "outputs.npz", "output")[0]


@pytest.mark.parametrize("flag", ["--region", "--budget"])
def test_a_limit_below_the_tensors_gives_the_same_layers_and_outputs(daemon, model, tmp_path, flag):
    whole, expected = run(daemon, model, tmp_path)
    limit = ram(whole) // 2
    split, outputs = run(daemon, model, tmp_path, flag, f"slow={limit}")
    assert ram(split) <= limit and np.array_equal(outputs, expected)
    assert whole["memory"]["schedules"] == []
    (chosen,) = (each for each in split["memory"]["schedules"] if each["chosen"])
    assert int(chosen["ram_bytes"]) == ram(split)

    profile = split["profile"]
    layers = profile["layers"]
    assert [each["name"] for each in layers] == [e["name"] for e in whole["profile"]["layers"]]
    assert chosen["steps"] == len(profile["step_layers"]) > len(layers)
    for figure in ("instructions", "cycles"):
        assert sum(int(layer[figure]) for layer in layers) == int(profile[figure])
    for layer in layers:
        waits = sum(int(wait["value"]) for wait in layer["split"]["waits"])
        assert int(layer["split"]["compute"]) + waits == int(layer["cycles"])


def test_the_least_ram_is_shown_and_can_be_asked_for(daemon, model):
    command = "compile", model, "--io", "int8"
    least = ram(daemon.report(*command, "--optimize", "size"))
    text = daemon.paddock(*command, "--region", f"slow={least}").stdout
    assert "Schedules" in text and "chosen" in text and "Split layers" in text
    assert str(least) in daemon.paddock(*command, "--region", "slow=1KiB", status=1).stderr
    daemon.paddock(*command, "--region", f"slow={least}", "--no-saving", "split", status=1)


def test_tiles_that_only_buy_cycles_do_not_cost_the_flash(daemon, model, tmp_path):
    command = "compile", model, "--io", "int8", "--region", "fast=32KiB"
    whole = daemon.report(*command, "--no-saving", "split")["memory"]["flash_bytes"]
    assert int(daemon.report(*command)["memory"]["flash_bytes"]) > int(whole)
    target = tmp_path / "target.json"
    target.write_text(json.dumps({"extends": "cortex-m55", "flash_capacity": int(whole)}))
    assert daemon.report(*command, "--target-file", target)["memory"]["flash_bytes"] == whole
