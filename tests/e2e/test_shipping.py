"""Bundles, built outside the tree as a firmware project would, against what was profiled."""

import json
import re
import subprocess

import numpy as np
import pytest

from archives import GRAPH, Archive, container, write_archive
from harness import INPUTS, MODEL
from networks import Network
from programs import ROOT, TIMEOUT_S, read_arrays

GCC = "arm-none-eabi-gcc"


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=5 * TIMEOUT_S, **options)
    if done.returncode != 0:
        pytest.fail((done.stdout + done.stderr)[-4000:])
    return done


def raw(arrays, edge):
    """The tensors of all calls as the program has them, end to end."""
    calls = arrays.reshape(-1, *edge["shape"])
    return calls.transpose(0, *(axis + 1 for axis in edge["dim_order"])).tobytes()


def emit(daemon, folder, model, *flags):
    return daemon.report("run", model, "--emit", "c", "--out", folder, *flags)


@pytest.fixture
def float_model(tmp_path):
    """It needs reference kernels, and through them the maths library."""
    net = Network(1, 3, 6, 6, quantized=False)
    x = net.conv(net.start, 4, 3)
    net.call("aten.sin.default", x.shape, self_=x)
    return net.save(tmp_path / "float.pt2")


@pytest.mark.parametrize(
    ("toolchain", "from_source", "flags"),
    [
        ("gcc", False, ["--target", "cortex-m55", "--region", "fast=2KiB"]),
        ("gcc", False, ["--target", "cortex-m4", "--unplanned-inputs", "--unplanned-outputs"]),
        ("clang", False, ["--target", "cortex-m55"]),
        ("clang", False, ["--target", "cortex-m4"]),
        ("gcc", False, ["--target", "pico"]),
        ("clang", False, ["--target", "cortex-m3"]),
        ("gcc", False, ["--target", "cortex-m55", "--optimize", "size"]),
        ("gcc", False, ["--target", "cortex-m7"]),
        ("gcc", True, ["--target", "cortex-m55"]),
        ("clang", True, ["--target", "cortex-m55"]),
    ],
)
def test_the_example_gives_what_was_profiled(daemon, tmp_path, toolchain, from_source, flags):
    check_example(daemon, tmp_path, toolchain, from_source, flags)


@pytest.mark.parametrize(
    ("keys", "abi", "uses_fpu"),
    [
        ({"extends": "cortex-m7", "float_abi": "softfp"}, "softfp", True),
        ({"extends": "cortex-m33", "has_fpu": False}, "soft", False),
        ({"extends": "cortex-m55", "has_fpu": False}, "hard", False),
        ({"extends": "cortex-m85", "float_abi": "softfp"}, "softfp", False),
    ],
)
def test_a_target_file_chooses_the_library(daemon, tmp_path, float_model, keys, abi, uses_fpu):
    target = tmp_path / "target.json"
    target.write_text(json.dumps(keys))
    check_example(daemon, tmp_path, "gcc", False, ["--target-file", target])
    library = tmp_path / "c/lib/libpaddock.a"
    attributes = call("arm-none-eabi-readelf", "-A", library).stdout
    assert ("Tag_ABI_VFP_args: VFP" in attributes) == (abi == "hard")
    code = call("llvm-objdump-19", "-d", "--mcpu=cortex-m55", library).stdout
    assert bool(re.search(r"\tv(add|mul|fma|cvt)\w*\.f32", code)) == uses_fpu
    assert ("\tvmlav" in code) == (keys["extends"] in ("cortex-m55", "cortex-m85"))
    assert daemon.report("run", float_model, "--target-file", target)["output_check"]["passed"]


def check_example(daemon, tmp_path, toolchain, from_source, flags):
    report = emit(daemon, tmp_path, MODEL, "--input", INPUTS, *flags)
    build = tmp_path / "build"
    settings = (f"--toolchain={toolchain}.cmake", f"-DPADDOCK_FROM_SOURCE={from_source}")
    call("cmake", "-GNinja", "-S", tmp_path / "c/example", "-B", build, *settings)
    (build / "input_0.bin").write_bytes(raw(read_arrays(INPUTS, "input")[0], report["inputs"][0]))
    printed = call("cmake", "--build", build, "--target", "run").stdout

    (expected,) = read_arrays(tmp_path / "outputs.npz", "output")
    assert (build / "output_0.bin").read_bytes() == raw(expected, report["outputs"][0])
    if not from_source:
        assert "warning" not in printed.replace("warning: nic", "")
        counted = int(re.search(r"(\d+) instructions", printed)[1])
        assert counted == pytest.approx(int(report["profile"]["instructions"]), rel=0.01)
    if "--optimize" in flags:
        assert report["profile"]["step_layers"]
    if "--region" in flags:
        assert "21000000 b arena_3" in call("arm-none-eabi-nm", build / "example").stdout


def link(folder, cpu, *files, roots):
    """Links the files alone, keeping the API and `roots`. Returns the bytes of flash."""
    header = (folder / "c/include/paddock.h").read_text()
    keep = [f"-u{name}" for name in (*re.findall(r"^\w.*?(paddock_\w+)\(c", header, re.M), *roots)]
    abi = re.search(r"FLOAT_ABI (\w+)", (folder / "c/bundle.cmake").read_text())[1]
    flags = (
        f"-mcpu={cpu}",
        f"-mfloat-abi={abi}",
        "-nostartfiles",
        "-Wl,--gc-sections,-epaddock_run",
    )
    call(GCC, *flags, *keep, *files, "c/lib/libpaddock.a", "-lm", "-Ic/include", cwd=folder)
    text, data = call("arm-none-eabi-size", folder / "a.out").stdout.splitlines()[1].split()[:2]
    return int(text) + int(data)


@pytest.mark.parametrize(
    "target",
    ["cortex-m55", "cortex-m0plus", "cortex-m4", "cortex-m33", "cortex-m7", "nucleo-f746zg"],
)
def test_the_flash_figure_is_that_of_the_linker(daemon, tmp_path, float_model, target):
    cpu = "cortex-m7+nofp.dp" if target == "nucleo-f746zg" else target
    for index, model in enumerate([MODEL, float_model]):
        folder = tmp_path / str(index)
        report = emit(daemon, folder, model, "--target", target)
        strict = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
        linked = link(
            folder, cpu, *strict, "c/model.c", roots=["paddock_model", "paddock_status_text"]
        )
        assert int(report["memory"]["flash_bytes"]) == pytest.approx(linked, rel=0.01)


def test_a_model_without_inputs_compiles(daemon, tmp_path):
    archive = Archive(1)
    archive.call("aten.relu.default", (4,), self_=archive.weight(np.ones(4, np.float32)))
    entries = archive.entries()
    module = entries[GRAPH]["graph_module"]
    module["graph"]["inputs"].pop()
    module["signature"]["input_specs"].pop()
    nothing = container("tuple", [container("tuple", []), container("dict", [])])
    module["module_call_graph"][0]["signature"].update(
        in_spec=json.dumps([1, nothing]), forward_arg_names=[]
    )
    report = emit(daemon, tmp_path, write_archive(tmp_path / "source.pt2", entries))
    assert report["inputs"] == []
    link(tmp_path, "cortex-m55", "-Wpedantic", "-Werror", "c/model.c", roots=["paddock_model"])


def test_a_bundle_has_only_the_sources_that_its_model_needs(daemon, tmp_path, float_model):
    emit(daemon, tmp_path / "int8", MODEL)
    emit(daemon, tmp_path / "float", float_model)
    int8, floats = ({path.name for path in (tmp_path / n).rglob("*.cc")} for n in ("int8", "float"))
    assert "unary.cc" in floats - int8


def test_gcc_accepts_the_sources_that_any_model_may_need():
    runtime = ROOT / "core" / "runtime"
    sources = *runtime.glob("kernels/*.cc"), *runtime.glob("signal/*.cc")
    flags = "-mcpu=cortex-m55", "-mfloat-abi=hard", "-std=c++23", "-fsyntax-only", f"-I{ROOT}"
    call(GCC, *flags, *sources)


def test_two_models_link_into_one_firmware(daemon, tmp_path, float_model):
    emit(daemon, tmp_path / "first", MODEL)
    emit(daemon, tmp_path / "second", float_model)
    (tmp_path / "main.c").write_text(
        '#include "paddock.h"\n'
        "extern const paddock_model_t first, second;\n"
        "int main(void) { return paddock_run(&first) + paddock_run(&second); }\n"
    )
    (tmp_path / "CMakeLists.txt").write_text(
        """cmake_minimum_required(VERSION 3.21)
        project(both C)
        foreach(name first second)
          set(PADDOCK_NAME ${name})
          add_subdirectory(${name}/c)
        endforeach()
        add_executable(both main.c)
        target_link_libraries(both first second)"""
    )
    call("cmake", "-GNinja", "-Bbuild", "--toolchain=first/c/example/gcc.cmake", cwd=tmp_path)
    call("cmake", "--build", tmp_path / "build")


def test_a_model_over_the_flash_does_not_fit(daemon, tmp_path):
    """Generated code gives way to the library's kernels before it costs the fit."""
    needed, fastest = (
        int(daemon.report("compile", MODEL, *flags)["memory"]["flash_bytes"])
        for flags in (["--library-kernels"], [])
    )
    assert needed < fastest
    within = daemon.report("compile", MODEL, "--budget", f"flash={needed}")
    assert int(within["memory"]["flash_bytes"]) == needed

    def compile_with(flash, status):
        target = tmp_path / "target.json"
        target.write_text(json.dumps({"extends": "cortex-m55", "flash_capacity": flash}))
        return daemon.paddock("compile", MODEL, "--target-file", target, "--json", status=status)

    assert json.loads(compile_with(needed, 0).stdout)["memory"]["flash_capacity_bytes"] == str(
        needed
    )
    assert "flash is 2 bytes short" in compile_with(needed - 2, 1).stderr


def test_other_targets_ship_their_pte(daemon, tmp_path):
    flags = ("--target", "portable", "--out", tmp_path)
    memory = daemon.report("compile", MODEL, *flags)["memory"]
    assert int(memory["flash_bytes"]) == (tmp_path / "model.pte").stat().st_size
    assert "Cortex-M" in daemon.paddock("compile", MODEL, "--emit", "c", *flags, status=2).stderr
