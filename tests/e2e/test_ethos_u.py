"""Ethos-U targets, through the real Vela."""

import re
import subprocess

import numpy as np
import pytest

from harness import EXAMPLE, INPUTS, MODEL

U55 = ("compile", MODEL, "--target", "ethos-u55-128", "--io", "int8")
VENDOR_INI = """; A board with slow flash
[System_Config.Board]
core_clock=400e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=1.0
OffChipFlash_clock_scale=0.01

[Memory_Mode.Shared]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0
"""


def planned(report, name):
    (region,) = (region for region in report["memory"]["regions"] if region["name"] == name)
    return int(region["used_bytes"])


def npu(report, name):
    return int(report["memory"]["npu"][f"{name}_bytes"])


def cycles(report):
    return int(report["profile"]["cycles"])


@pytest.fixture(scope="module")
def plain(daemon):
    return daemon.report(*U55)


def test_the_npus_cycles_are_an_estimate(daemon, tmp_path):
    report = daemon.report(
        "run", MODEL, "--target", "ethos-u55-128", "--input", INPUTS, "--out", tmp_path
    )
    profile = report["profile"]
    assert (profile["cycle_source"], profile["complete"]) == ("ESTIMATED", True)
    assert (report["graph"]["partitions"], report["graph"]["fallback_ops"]) == (1, [])
    timed = [layer for layer in profile["layers"] if "cycles" in layer]
    assert sum(int(layer["cycles"]) for layer in timed) == cycles(report)
    assert {"stem", "blocks.0", "head"} <= {layer["origin"]["module"] for layer in timed}
    # Its residual sums are fused, or one int32 tensor would take more than this.
    assert npu(report, "scratch") < 4 * 12 * 16 * 32

    actual = np.load(tmp_path / "outputs.npz")["output_0"]
    expected = np.load(EXAMPLE / "expected.npz")["output_0"]
    assert np.array_equal(actual.argmax(axis=-1), expected.argmax(axis=-1))

    script = tmp_path / "show.cmake"
    flags = {flag["name"]: flag["value"] for flag in report["memory"]["runner_flags"]}
    script.write_text("include(model.cmake)\n" + "".join(f"message(${{{f}}})\n" for f in flags))
    shown = subprocess.run(["cmake", "-P", script], cwd=tmp_path, capture_output=True, text=True)
    assert shown.stderr.split() == list(flags.values())
    method_pool = int(flags["ET_ARM_BAREMETAL_METHOD_ALLOCATOR_POOL_SIZE"])
    assert 0 < method_pool - planned(report, "slow") < 2048


def test_the_cmake_file_suits_the_released_runner(daemon, tmp_path):
    """It has no pool for the fast region, and its own default mode is not the compiler's."""
    u85 = ("compile", MODEL, "--target", "ethos-u85-256", "--region", "fast=64KiB")
    report = daemon.report(*u85, "--out", tmp_path)
    values = dict(re.findall(r"set\((\w+) (\w+)", (tmp_path / "model.cmake").read_text()))
    assert planned(report, "fast") > 0
    method_pool = int(values["ET_ARM_BAREMETAL_METHOD_ALLOCATOR_POOL_SIZE"])
    assert method_pool > planned(report, "slow") + planned(report, "fast")
    assert values["MEMORY_MODE"] == "Sram_Only"
    assert values["SYSTEM_CONFIG"] == "Ethos_U85_SYS_DRAM_Mid"


def test_size_costs_cycles(daemon, plain):
    small = daemon.report(*U55, "--optimize", "size")
    assert npu(small, "scratch") < npu(plain, "scratch")
    assert cycles(small) > cycles(plain)


def test_a_vendors_file_as_notepad_saves_it(daemon, plain, tmp_path):
    ini = tmp_path / "board.ini"
    ini.write_text(VENDOR_INI, encoding="utf-8-sig", newline="\r\n")
    report = daemon.report(*U55, "--vela-config", ini)
    assert int(report["profile"]["clock_hz"]) == 400_000_000
    assert cycles(report) > cycles(plain)
    (vela,) = (tool for tool in report["tools"] if tool["name"] == "vela")
    assert "--config=vela.ini" in vela["settings"] and "--system-config=Board" in vela["settings"]


def test_the_scratch_shares_a_region_with_the_plan(daemon, plain):
    refusal = daemon.paddock(*U55, "--region", "slow=2KiB", status=1).stderr
    assert "NPU scratch" in refusal
    least = int(re.search(r"--region slow=(\d+)", refusal)[1])
    assert least < planned(plain, "slow") + npu(plain, "scratch")
    tight = daemon.report(*U55, "--region", f"slow={least}")
    assert planned(tight, "slow") + npu(tight, "scratch") <= least


def test_the_size_for_a_plan_that_does_not_fit_leaves_room_for_the_scratch(daemon):
    alone = *U55, "--region", "slow2=0", "--region"
    refusal = daemon.paddock(*alone, "slow=64", status=1).stderr
    daemon.paddock(*alone, re.search(r"--region (slow=\d+)", refusal)[1])


def test_the_fast_scratch_shares_the_fast_region(daemon):
    report = daemon.report("compile", MODEL, "--target", "ethos-u65-256", "--region", "fast=12KiB")
    assert 0 < npu(report, "fast_scratch") <= 12 * 1024 - planned(report, "fast")


def test_the_scratch_has_a_budget(daemon):
    assert "npu_scratch" in daemon.paddock(*U55, "--budget", "npu_scratch=1KiB", status=1).stderr


def test_a_regions_budget_counts_the_scratch_in_it(daemon, plain):
    slow = planned(plain, "slow") + npu(plain, "scratch")
    daemon.paddock(*U55, "--budget", f"slow={slow}")
    assert "NPU's scratch" in daemon.paddock(*U55, "--budget", f"slow={slow - 1}", status=1).stderr

    u65 = ("compile", MODEL, "--target", "ethos-u65-256", "--io", "int8")
    report = daemon.report(*u65, "--budget", "fast=1KiB", status=1)
    assert int(report["budgets"][0]["actual"]) == npu(report, "fast_scratch")


def test_no_fast_memory_holds_no_fast_scratch(daemon):
    u65 = ("compile", MODEL, "--target", "ethos-u65-256", "--io", "int8")
    refusal = daemon.paddock(*u65, "--region", "fast=0", status=1).stderr
    daemon.paddock(*u65, *re.search(r"--region fast=\d+", refusal)[0].split())


def test_a_target_files_clock_sets_the_time(daemon, plain, tmp_path):
    board = tmp_path / "board.json"
    board.write_text('{"extends": "ethos-u55-128", "clock_hz": 1e8}')
    profile = daemon.report(*U55, "--target-file", board)["profile"]
    assert profile["milliseconds"] == pytest.approx(cycles(plain) / 1e5)
