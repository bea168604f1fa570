"""int4 weights, the report of a misfit with its remedies, and the table of all boards."""

import json

import numpy as np
import pytest

import networks
from harness import MODEL

WIDTH = 128
LAYER_BYTES = WIDTH * WIDTH


@pytest.fixture(scope="module")
def quantize(tmp_path_factory):
    """The arguments that quantize a float model of four equal layers."""
    folder = tmp_path_factory.mktemp("perceptron")
    samples = np.random.default_rng(0).standard_normal((32, 1, WIDTH), dtype=np.float32)
    np.savez(folder / "samples.npz", input_0=samples)
    model = networks.perceptron(WIDTH, 4, quantized=False).save(folder / "net.pt2")
    return model, "--calibration", folder / "samples.npz"


@pytest.fixture
def chip(tmp_path):
    def chip(ram, flash, extends="cortex-m55"):
        regions = [{"name": "slow", "capacity": ram}]
        keys = {"name": "chip", "extends": extends, "regions": regions, "flash_capacity": flash}
        (tmp_path / "chip.json").write_text(json.dumps(keys))
        return "--target-file", tmp_path / "chip.json"

    return chip


def flash(report):
    return int(report["memory"]["flash_bytes"])


def ram(report):
    return sum(int(region["used_bytes"]) for region in report["memory"]["regions"])


def int4_kernels(report):
    return sum("int4" in layer["kernel"] for layer in report["profile"]["layers"])


def applied(remedy, options):
    """The flags of a job with these options, after the remedy."""
    options = options | {f"--{each['name']}": each["value"] for each in remedy["options"]}
    return [word for flag in options.items() if flag[1] for word in flag]


def test_int4_weights_halve_the_flash_and_say_what_they_cost(daemon, quantize):
    wide = daemon.report("compile", *quantize)
    narrow = daemon.report("run", *quantize, "--weights", "int4")
    assert narrow["output_check"]["passed"] and narrow["compiler_check"]["passed"]
    assert int4_kernels(narrow) == len(narrow["quantization"]["int4_layers"]) == 4
    assert flash(wide) - flash(narrow) > 0.45 * 4 * LAYER_BYTES
    with_int8 = narrow["quantization"]["sqnr_db_with_int8_weights"]
    assert with_int8 == pytest.approx(wide["accuracy"]["outputs"][0]["sqnr_db"], abs=0.01)
    assert 10 < narrow["accuracy"]["outputs"][0]["sqnr_db"] < with_int8


def test_automatic_weights_meet_each_budget_with_few_layers(daemon, quantize):
    whole = flash(daemon.report("compile", *quantize))
    for saving, layers in ((0, 0), (LAYER_BYTES // 8, 1), (LAYER_BYTES * 5 // 8, 2)):
        budget = "--budget", f"flash={whole - saving}"
        report = daemon.report("compile", *quantize, "--weights", "auto", *budget)
        assert int4_kernels(report) == layers


def test_int4_weights_below_the_floor_fail_and_are_blamed(daemon, quantize):
    flags = "--weights", "int4", "--min-sqnr", "28"
    refusal = daemon.paddock("compile", *quantize, *flags, status=1).stderr
    assert "comes from int4 weights" in refusal and "--weights int8" in refusal


def test_weights_without_effect_are_refused(daemon, quantize):
    def refusal(*args):
        return daemon.paddock("compile", *args, status=2).stderr

    assert "only when Paddock quantizes" in refusal(MODEL, "--weights", "int4")
    assert "--budget flash=SIZE" in refusal(*quantize, "--weights", "auto")
    assert "matches no layer" in refusal(*quantize, "--module-weights", "nothing=int4")


def test_a_misfit_has_every_shortfall_and_no_program(daemon, chip, tmp_path):
    out = tmp_path / "out"
    flags = *chip(256, 1024), "--no-remedies", "--emit", "c", "--out", out
    done = daemon.paddock("run", MODEL, *flags, status=1)
    assert "does not fit" in done.stdout
    assert "the region slow is" in done.stderr and "flash is" in done.stderr
    assert [path.name for path in out.iterdir() if not path.name.startswith(".")] == ["report.json"]

    report = json.loads((out / "report.json").read_text())
    assert report["failure"]["kind"] == "DOES_NOT_FIT" and "execution" not in report
    misfit = report["misfit"]
    region, rom = misfit["shortfalls"]
    assert int(region["needed_bytes"]) == int(misfit["least_ram_bytes"]) == ram(report)
    assert int(rom["needed_bytes"]) == int(misfit["least_flash_bytes"]) == flash(report)
    assert region["largest"][0]["name"] in {each["name"] for each in report["memory"]["buffers"]}
    layers = {each["name"] for each in report["profile"]["layers"]}
    assert {each["name"] for each in rom["largest"]} <= layers | {"runtime code"}
    assert misfit["remedies"] == []


def test_each_remedy_gives_the_figures_that_it_states(daemon, quantize, chip):
    quantize = *quantize, "--precision", "int8"
    options = dict([chip(3 * WIDTH, 4 * LAYER_BYTES - 1024)])
    misfit = daemon.report("compile", *quantize, *applied({"options": []}, options), status=1)
    remedies = misfit["misfit"]["remedies"]
    assert remedies[0]["title"] == "int8 inputs and outputs, int4 weights"
    assert remedies[0]["fits"] and remedies[0]["sqnr_db"] > 15
    more_ram = next(remedy for remedy in remedies if remedy["title"] == "more RAM")
    assert "flash is still" in more_ram["obstacle"]

    for remedy in remedies[:3] + remedies[-2:]:
        status = 0 if remedy["fits"] else 1
        report = daemon.report("compile", *quantize, *applied(remedy, options), status=status)
        assert (ram(report), flash(report)) == (
            int(remedy["ram_bytes"]),
            int(remedy["flash_bytes"]),
        )


def test_a_misfit_links_to_its_page(daemon):
    done = daemon.paddock("compile", MODEL, "--region", "slow=256", "--no-remedies", status=1)
    assert "On the dashboard: http" in done.stdout


def test_a_remedy_that_misses_a_budget_does_not_fit(daemon):
    flags = "--region", "slow=256", "--budget", "flash=1KiB"
    remedies = daemon.report("compile", MODEL, *flags, status=1)["misfit"]["remedies"]
    assert remedies and all("the flash budget" in remedy["obstacle"] for remedy in remedies)


def test_whole_tensors_are_a_remedy_where_tiles_overfill_the_flash(daemon, chip):
    plain = "compile", MODEL, "--io", "int8", "--library-kernels"
    whole = daemon.report(*plain)
    misfit = daemon.report(*plain, *chip(256, flash(whole)), status=1)["misfit"]
    assert misfit["remedies"][0]["title"] == "RAM for whole tensors"
    assert int(misfit["least_flash_bytes"]) == flash(whole)


def test_only_a_float_model_is_told_to_quantize(daemon, chip, tmp_path):
    def advice(quantized):
        model = networks.perceptron(WIDTH, 4, quantized).save(tmp_path / "net.pt2")
        return daemon.report("compile", model, *chip("64KiB", 1024), status=1)["misfit"]["remedies"]

    assert {"name": "calibration", "value": "random"} in advice(False)[-1]["options"]
    assert {remedy["options"][0]["name"] for remedy in advice(True)} == {"target"}


def test_an_npu_has_its_scratch_and_its_flash_in_one_report(daemon, chip):
    flags = *chip(256, 1024, "ethos-u55-128"), "--no-remedies"
    report = daemon.report("compile", MODEL, *flags, status=1)
    region, rom = report["misfit"]["shortfalls"]
    scratch = int(report["memory"]["npu"]["scratch_bytes"])
    assert int(region["needed_bytes"]) == ram(report) + scratch
    assert {"name": "NPU scratch", "size_bytes": str(scratch)} in region["largest"]
    assert rom["memory"] == "flash" and rom["largest"][0]["origin"]["module"]


def test_all_boards_stand_in_one_table(daemon, tmp_path):
    """Its 1.2 MiB of floats suit no NPU, and only the larger chips."""
    net = networks.Network(1, 560, quantized=False)
    net.call("aten.linear.default", (1, 560), input=net.start, weight=net.weight(noise(560, 560)))
    table = daemon.paddock("run", net.save(tmp_path / "net.pt2"), "--target", "all").stdout
    rows = {line.split()[0]: line for line in table.splitlines()[2:] if " MHz " in line}
    assert "fits" in rows["nucleo-h743zi"] and " ms " in rows["nucleo-h743zi"]
    assert "too small" in rows["nrf52840-dk"] and " short" in rows["nrf52840-dk"]
    assert "unsupported" in rows["ek-ra8p1"] and "computes only in integers" in " ".join(
        table.split()
    )
    times = [float(row.split(" ms ")[0].split()[-1]) for row in rows.values() if "fits" in row]
    assert times == sorted(times)


def test_all_boards_fail_if_none_passes(daemon, tmp_path):
    model = networks.perceptron(8, 1, quantized=False).save(tmp_path / "net.pt2")
    flags = "--target", "all", "--budget", "flash=1"
    assert "passes on 0 of" in daemon.paddock("compile", model, *flags, status=1).stdout


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
