"""TFLite models through each client. The conformance tests hold their results to TFLM."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from programs import read_arrays, write_arrays
from tflite_control_flow import branch, less, loop, mixed, plus
from tflite_models import Graph, RandomGraph, classifier

PROJECT = """
[models.kws]
file = "model.tflite"
budget = {{ cycles = "{}" }}
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(daemon):
    """Returns the report and the outputs."""

    def run(graph, inputs, *options):
        write_arrays(Path("inputs.npz"), "input", inputs)
        model = graph.save(Path("model.tflite"))
        report = daemon.report("run", model, "--input", "inputs.npz", "--out", "out", *options)
        return report, read_arrays(Path("out/outputs.npz"), "output")

    return run


@pytest.fixture
def refusal(daemon):
    def refusal(model, *options):
        Path("model").write_bytes(model if isinstance(model, bytes) else model.to_bytes())
        return " ".join(daemon.paddock("compile", "model", *options, status=2).stderr.split())

    return refusal


def ports(listed):
    return [(port["name"], port["dtype"], list(map(int, port["shape"]))) for port in listed]


def dense(dtype):
    """A layer whose integer sums need no rounding, and NumPy's version of it."""
    weights = np.arange(-6, 6).reshape(3, 4)
    scales = {"int8": (0.5, 2, 1), "float32": (None,) * 3}[dtype]
    g = Graph()
    x = g.input((1, 4), dtype, scales[0], 3, signature=(-1, 4), name="x")
    w = g.constant(weights.astype(dtype), scales[1])
    g.outputs = [g.op("FULLY_CONNECTED", [x, w, None], g.tensor((1, 3), dtype, scales[2], -1))]
    offsets = (3, -1) if dtype == "int8" else (0, 0)
    return g, lambda x: ((x.astype(int) - offsets[0]) @ weights.T + offsets[1]).astype(dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float32"])
def test_a_model_keeps_its_names_dtypes_and_scales(run, dtype):
    graph = classifier(dtype)
    report, (scores,) = run(graph, graph.calls(2))
    assert ports(report["inputs"]) == [("image", dtype, [1, 12, 12, 4])]
    assert ports(report["outputs"]) == [("scores", dtype, [1, 10])]
    assert (scores.dtype, scores.shape) == (dtype, (2, 1, 10))
    assert report["inputs"][0].get("scale", 0) == pytest.approx(graph.inputs[0].scale or 0)
    layers = report["profile"]["layers"]
    assert {"stem/Conv2D", "block/Conv2D", "scores"} <= {x["origin"]["node"] for x in layers}
    assert "reference" not in {x["kernel"] for x in layers if x["op"] == "CONV2D"}


def test_a_fused_layer_goes_by_its_first_name(run):
    graph, _ = dense("int8")
    graph.outputs[0].name = "head/Relu;head/BiasAdd;head/MatMul"
    (layer,) = run(graph, [np.zeros((1, 4), np.int8)])[0]["profile"]["layers"]
    assert (layer["origin"]["node"], layer["origin"]["module"]) == (
        graph.outputs[0].name,
        "head/Relu",
    )


@pytest.mark.parametrize("target", ["cortex-m4", "ethos-u55-128", "TOSA-1.0+INT", "portable"])
def test_each_kind_of_target_gives_the_integers(run, target):
    graph, reference = dense("int8")
    x = np.array([[5, -1, 0, 2]], np.int8)
    np.testing.assert_array_equal(run(graph, [x], "--target", target)[1][0], reference(x))


def test_floats_are_quantized_for_an_integer_input(run):
    graph, reference = dense("int8")
    _, (y,) = run(graph, [np.array([[1, -2, 0.5, 0]], np.float32)])
    np.testing.assert_array_equal(y, reference(np.array([[5, -1, 4, 3]])))


def test_a_size_that_was_left_open_can_be_changed(run, refusal):
    graph, reference = dense("float32")
    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    report, (y,) = run(graph, [x], "--shape", "x=2,4")
    assert ports(report["inputs"]) == [("x", "float32", [2, 4])]
    np.testing.assert_array_equal(y, reference(x))
    assert "[1,4], which cannot become [1,5]" in refusal(graph, "--shape", "x=1,5")


def test_an_array_fixes_the_open_sizes_but_for_the_batch(run, daemon):
    g = Graph()
    x = g.input((1, 1, 3), "float32", signature=(-1, -1, 3), name="serving_default_x:0", alias="x")
    g.outputs = [g.op("NEG", [x], g.like(x, name="StatefulPartitionedCall:0", alias="minus"))]
    samples = np.arange(42, dtype=np.float32).reshape(2, 7, 3)
    report, (y,) = run(g, [samples])
    assert ports(report["inputs"]) == [("x", "float32", [1, 7, 3])]
    assert ports(report["outputs"]) == [("minus", "float32", [1, 7, 3])]
    np.testing.assert_array_equal(y.ravel(), -samples.ravel())
    assert "leaves sizes of x open" in daemon.report("compile", "model.tflite")["notes"][0]


def test_calibration_labels_and_a_c_bundle(run):
    graph = classifier("float32")
    images = graph.calls(40)
    np.save("labels.npy", run(graph, images)[1][0].argmax(-1).ravel())
    options = "--calibration", "inputs.npz", "--expect-classes", "labels.npy", "--io", "int8"
    report, _ = run(graph, images, *options, "--emit", "c")
    assert report["accuracy"]["top1"] >= 0.9
    assert ports(report["inputs"]) == [("image", "int8", [1, 12, 12, 4])]
    assert Path("out/c/model.c").exists()


def test_an_integer_model_takes_no_calibration(refusal):
    assert "quantized already" in refusal(classifier("int8"), "--calibration", "random")


def test_an_npu_also_gets_a_file_for_tflm(daemon):
    model = classifier("int8").save(Path("model.tflite"))
    daemon.paddock("compile", model, "--target", "ethos-u55-128", "--out", "out")
    compiled = Path("out/model_vela.tflite").read_bytes()
    assert compiled[4:8] == b"TFL3"
    assert b"ethos-u" in compiled
    refused = daemon.paddock("compile", "out/model_vela.tflite", status=2)
    assert "already compiled" in refused.stderr


def test_a_file_that_vela_gets_wrong_is_withheld(run):
    g = RandomGraph(0, "int8")
    x = g.x(1, 3, 8)
    least = g.op("REDUCE_MIN", [x, g.ints([2])], g.like(x, (1, 3)), keep_dims=0)
    g.outputs = [g.op("CAST", [g.input((1, 64), "int32")], g.tensor((1, 64), "int8")), least]
    inputs = g.calls(1)
    report, outputs = run(g, inputs, "--target", "ethos-u55-128")
    np.testing.assert_array_equal(outputs[0], inputs[1].astype(np.int8))
    np.testing.assert_array_equal(outputs[1], inputs[0].min(-1))
    assert any("failed on the emulator: its output" in note for note in report["notes"])
    assert not Path("out/model_vela.tflite").exists()


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m4"])
def test_a_softmax_of_int8_is_one_kernel_with_the_hosts_bytes(run, target):
    g = RandomGraph(0, "int8")
    shapes = [(1, 2), (9, 1, 10), (3, 37), (2, 511)]
    g.outputs = [g.softmax(g.x(*shape, spread=s)) for shape in shapes for s in (0.3, 3, 40)]
    inputs = g.calls(6)
    for x in inputs:
        x[0], x[1] = 127, -128
        x[1, ..., 0] = 127
    report, _ = run(g, inputs, "--target", target)
    kernels = [layer["kernel"].split("_")[1] for layer in report["profile"]["layers"]]
    assert kernels == ["softmax"] * len(g.outputs)
    assert report["output_check"]["passed"]


def test_a_bundle_holds_the_kernels_inside_attention(run):
    g = RandomGraph(0, "float32")
    scores = g.op("BATCH_MATMUL", [g.x(4, 72, 3), g.x(4, 3, 72)], g.y((4, 72, 72)))
    g.outputs = [g.op("BATCH_MATMUL", [g.softmax(scores), g.x(4, 72, 3)], g.y((4, 72, 3)))]
    report, _ = run(g, g.calls(1), "--emit", "c")
    assert [layer["kernel"] for layer in report["profile"]["layers"]] == ["helium_attention"]
    assert report["output_check"]["passed"]
    table = Path("out/c/model_kernels.h").read_text()
    assert all(f"paddock_{name}_kernel" in table for name in ("matmul_float", "reduce_float"))


def test_both_files_for_an_npu_hold_one_program_and_run_alike(daemon, run):
    graph, target = classifier("int8"), ("--target", "ethos-u55-128")
    shares = graph.tensor((1, 10), "int8", 1 / 256, -128)
    graph.outputs = [graph.op("SOFTMAX", graph.outputs, shares, beta=1.0)]
    report, _ = run(graph, graph.calls(3), *target)
    assert "model.pte has the NPU program of model_vela.tflite." in report["notes"]
    assert report["output_check"]["passed"] and report["memory"]["npu"]["fast_scratch_bytes"] == "0"
    timed = [layer for layer in report["profile"]["layers"] if "cycles" in layer]
    assert sum(int(layer["cycles"]) for layer in timed) == int(report["profile"]["cycles"])
    assert len([layer for layer in timed if layer["op"] == "CONV2D"]) == 3

    judged = "--input", "inputs.npz", "--expect", "out/outputs.npz", "--min-sqnr", 200
    report = daemon.report("run", "out/model_vela.tflite", *target, *judged)
    assert report["verdict"]["status"] == "PASSED"


def test_the_gate_holds_a_model_to_its_budget(daemon):
    classifier("int8").save(Path("model.tflite"))
    for cycles, status in (("50M", 0), ("1k", 1)):
        Path("paddock.toml").write_text(PROJECT.format(cycles))
        assert "kws" in daemon.paddock("check", status=status).stdout


def test_python_takes_a_loader_with_labels(daemon, client, run):
    graph = classifier("int8")
    graph.inputs[0].alias = "pixels"
    (images,) = graph.calls(6)
    scores = run(graph, [images])[1][0]
    labels = scores.argmax(-1).ravel()

    class Loader:
        dataset = images

        def __iter__(self):
            return ([images[at : at + 4, 0], labels[at : at + 4]] for at in (0, 4))

    assert client.run("model.tflite", Loader(), server=daemon.address).report.accuracy.top1 == 1


def test_one_message_lists_every_unsupported_operator(refusal):
    g = RandomGraph(0, "float32")
    x = g.x(2, 3)
    for op, name in (("RANK", "one"), ("RELU", "fine"), ("RANK", "two"), ("FlexErf", "own")):
        x = g.op(op, [x], g.like(x, name=name))
    g.outputs = [x]
    message = refusal(g)
    assert "RANK at one, two" in message
    assert "FlexErf at own" in message
    assert "SELECT_TF_OPS" in message
    assert "RELU" not in message


def test_operators_in_subgraphs_are_listed_too(refusal):
    g = RandomGraph(0, "float32")

    def body(s, left, x):
        return [plus(s, left, -1), s.op("RANK", [x], s.like(x, name="inside"))]

    operands = [g.input((), "int32"), g.x(3)]
    _, x = loop(g, operands, lambda s, left, _: [less(s, s.ints(0), left)], body)
    g.outputs = [g.op("RANK", [x], g.like(x, name="after"))]
    assert "RANK at inside in subgraph_2, after" in refusal(g)


def test_so_are_those_behind_a_condition_that_was_refused(refusal):
    g = RandomGraph(0, "float32")
    x = g.x(3)

    def refused(name):
        return lambda s, x: [s.op("RANK", [x], s.like(x, name=name))]

    def test(s, x):
        return [s.op("RANK", [x], s.tensor((), "bool", name="test"))]

    choice = g.op("RANK", [x], g.tensor((), "bool", name="choice"))
    sides = branch(g, choice, [x], [x], refused("then"), refused("else"))
    g.outputs = loop(g, sides, test, refused("body"))
    inner = "then in subgraph_1, else in subgraph_2, test in subgraph_3, body in subgraph_4"
    assert f"RANK at choice, {inner}" in refusal(g)


def test_a_loop_that_never_ends_is_refused(refusal):
    g = RandomGraph(0, "float32")
    g.outputs = loop(
        g,
        [g.ints(0), g.x(3)],
        lambda s, count, _: [less(s, count, s.ints(9))],
        lambda s, count, x: [count, mixed(s, x, x)],
    )
    assert "the loop never ends" in refusal(g)


def test_a_subgraph_that_calls_itself_is_refused(refusal):
    g = Graph()
    go, x = g.input((1,), "bool"), g.input((3,), "float32")
    g.outputs = [g.op("IF", [go, go, x], g.like(x), then_subgraph_index=0, else_subgraph_index=0)]
    assert "nest more than 8 deep" in refusal(g)


def test_a_cut_file_is_refused(refusal):
    whole = classifier("int8").to_bytes()
    for size in (8, 40, len(whole) // 2, len(whole) - 8):
        assert "cut short" in refusal(whole[:size])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda g: setattr(g.tensors[1], "shape", (8, 3, 3, 5)), "288 bytes"),
        (lambda g: setattr(g.tensors[0], "shape", (1, 2**30, 2**30, 4)), "image"),
        (lambda g: setattr(g.tensors[0], "scale", -1.0), "scale"),
        (lambda g: setattr(g.outputs[0], "index", 999), "999"),
        (lambda g: g.operators[0][4].update(stride_h=0), "stem/Conv2D"),
        (lambda g: g.operators.reverse(), "no earlier operator computes it"),
    ],
)
def test_a_corrupt_model_is_refused(refusal, damage, cause):
    graph = classifier("int8")
    damage(graph)
    assert cause in refusal(graph)


def archive(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as entries:
        entries.writestr(name, "")
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "conversion"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(64), "from_keras_model"),
        (archive("model.weights.h5"), "from_keras_model"),
        (archive("model/data.pkl"), "torch.export.save"),
        (archive("model/constants.pkl"), "torch.onnx.export"),
        (b"\x08\x01\x12\x80\x01" + bytes(128), "from_saved_model"),
    ],
    ids=["h5", "keras", "checkpoint", "torchscript", "saved_model"],
)
def test_other_formats_get_the_line_that_converts_them(refusal, contents, conversion):
    assert conversion in refusal(contents)


def test_the_line_for_a_c_array_gives_the_model_back(refusal):
    model = dense("int8")[0].to_bytes()
    source = f"// A licence\nconst char g_model[] = {{{', '.join(map(hex, model))}}};\n"
    advice = refusal(source.encode()).partition(" On the dashboard: ")[0]
    line = advice.partition("in Python with ")[2].removesuffix(".")
    exec(f"import re\n{line}", {"PATH": "model", "open": open})
    assert Path("model.tflite").read_bytes() == model
