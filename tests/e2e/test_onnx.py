"""ONNX models through each client and on each kind of target, held to ONNX's reference."""

import math
import os

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from onnx_control_flow import branches_within, doubling, growing
from onnx_models import IMAGE, branching, classifier, normal, parse, quantized, recurrent, save
from programs import read_arrays, write_arrays


def reference(model, *inputs):
    names = [port.name for port in model.graph.input]
    return ReferenceEvaluator(model).run(None, dict(zip(names, inputs, strict=True)))


@pytest.fixture
def run(daemon, tmp_path):
    """Returns the report and the outputs."""

    def run(model, inputs, *options):
        path = model if isinstance(model, os.PathLike) else save(model, tmp_path / "model.onnx")
        write_arrays(tmp_path / "inputs.npz", "input", inputs)
        given = ("--input", tmp_path / "inputs.npz", "--out", tmp_path / "out")
        report = daemon.report("run", path, *given, *options)
        return report, read_arrays(tmp_path / "out" / "outputs.npz", "output")

    return run


@pytest.fixture
def refusal(daemon, tmp_path):
    def refusal(model, *options):
        path = tmp_path / "model.onnx"
        if not isinstance(model, os.PathLike):
            path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
            model = path
        return " ".join(daemon.paddock("compile", model, *options, status=2).stderr.split())

    return refusal


def edges(ports):
    return [(port["name"], port["dtype"], list(map(int, port["shape"]))) for port in ports]


@pytest.mark.parametrize("target", ["cortex-m55", "cortex-m4", "TOSA-1.0+FP", "portable"])
def test_a_float_model_keeps_its_names_and_results(run, target):
    image = normal(*IMAGE)
    report, outputs = run(classifier(), [image], "--target", target)
    np.testing.assert_allclose(outputs, reference(classifier(), image), atol=1e-5)
    assert edges(report["inputs"]) == [("image", "float32", [1, 2, 8, 8])]
    assert edges(report["outputs"]) == [("scores", "float32", [1, 4])]
    if target.startswith("cortex"):
        assert {"stem", "pool", "head"} <= {
            x["origin"]["node"] for x in report["profile"]["layers"]
        }


@pytest.mark.parametrize(
    ("dtype", "target"),
    [(np.int8, "cortex-m4"), (np.uint8, "cortex-m55"), (np.uint8, "ethos-u55-128")],
)
def test_a_quantized_model_runs_in_integers_without_transposes(run, dtype, target):
    image = normal(1, 8, 8, 2)
    report, outputs = run(quantized(dtype), [image], "--target", target, "--io", "int8")
    np.testing.assert_allclose(outputs, reference(quantized(dtype), image), atol=0.051)
    assert (report["graph"]["fallback_ops"], report["graph"]["transposes"]) == ([], 0)
    if target.startswith("cortex"):
        assert [x["op"] for x in report["profile"]["layers"]] == ["CONV2D", "MAX_POOL2D", "CONV2D"]


def test_calibration_labels_and_a_c_bundle(run, tmp_path):
    images = normal(40, *IMAGE)
    labels = reference(classifier("batch"), images[:, 0])[0].argmax(1)
    np.save(tmp_path / "labels.npy", labels)
    options = (
        "--calibration",
        tmp_path / "inputs.npz",
        "--expect-classes",
        tmp_path / "labels.npy",
    )
    report, _ = run(classifier("batch"), [images], *options, "--io", "int8", "--emit", "c")
    assert report["accuracy"]["top1"] >= 0.95
    assert edges(report["inputs"]) == [("image", "int8", [1, 2, 8, 8])]
    assert (tmp_path / "out" / "c" / "model.c").exists()


def test_a_loader_fixes_a_symbolic_batch_and_gives_the_classes(daemon, client, tmp_path):
    images = normal(6, *IMAGE[1:])
    labels = reference(classifier("batch"), images)[0].argmax(1)

    class Loader:
        dataset = images

        def __iter__(self):
            return ([images[at : at + 4], labels[at : at + 4]] for at in (0, 4))

    path = save(classifier("batch"), tmp_path / "model.onnx")
    report = client.run(path, Loader(), server=daemon.address).report
    assert (list(report.inputs[0].shape), report.accuracy.top1) == (list(IMAGE), 1)


def test_outputs_keep_their_order_and_dtypes(run):
    x = normal(3, 1, 4)
    report, (y, best) = run(recurrent(), [x])
    expected = reference(recurrent(), x)
    np.testing.assert_allclose(y, expected[0], atol=1e-5)
    np.testing.assert_array_equal(best, expected[1], strict=True)
    assert [port["name"] for port in report["outputs"]] == ["y", "best"]


def test_the_gelu_of_keras(run):
    x = normal(5)
    _, (y,) = run(parse("gelu (float[5] x) => (float[5] y) { y = Erfc (x) }"), [x])
    np.testing.assert_allclose(y, [math.erfc(each) for each in x], atol=1e-6)


def test_nodes_may_come_in_any_order(run):
    model = classifier()
    model.graph.node.reverse()
    image = normal(*IMAGE)
    np.testing.assert_allclose(run(model, [image])[1], reference(classifier(), image), atol=1e-5)


def test_a_symbolic_dimension_is_fixed_by_a_shape(daemon, refusal, tmp_path):
    assert "dimension 0 of the input image is dynamic" in refusal(classifier("batch"))
    assert "the model takes [?,2,8,8]" in refusal(classifier("batch"), "--shape", "image=3,2,8,9")
    report = daemon.report("compile", tmp_path / "model.onnx", "--shape", "image=3,2,8,8")
    assert edges(report["outputs"]) == [("scores", "float32", [3, 4])]


def test_an_input_that_chooses_a_branch_is_fixed_and_noted(run):
    x = normal(4)
    report, (y,) = run(branching(), [x, np.int64(16000)])
    np.testing.assert_allclose(y, np.where(x > 0, x, x / 2))
    assert any("compiled for rate = 16000" in note for note in report["notes"])
    assert {"node": "inner", "module": "outer"}.items() <= report["profile"]["layers"][-1][
        "origin"
    ].items()
    np.testing.assert_allclose(run(branching(), [x, np.int64(8000)])[1][0], -x)


def test_an_input_that_differs_between_calls_keeps_both_branches(run):
    x = normal(2, 4)
    report, (y,) = run(branching(), [x, np.array([16000, 8000])])
    np.testing.assert_allclose(y, [np.where(x[0] > 0, x[0], x[0] / 2), -x[1]])
    assert not any("compiled for" in note for note in report["notes"])


def test_a_shape_that_is_an_input_must_be_given_and_stay(refusal, tmp_path):
    model = parse(
        "model (float[4] x, int64[2] to) => (float[a,b] y) { [fold] y = Reshape (x, to) }"
    )
    assert "Reshape at fold: the input to must be known" in refusal(model)
    write_arrays(tmp_path / "both.npz", "input", [normal(2, 4), np.array([[2, 2], [1, 4]])])
    assert "to is not 2, 2" in refusal(model, "--input", tmp_path / "both.npz")


def test_a_shape_that_a_loop_decides_is_refused(refusal):
    assert "Loop at repeat: the loop collects a result whose length" in refusal(doubling(True))
    assert "a carried value from float32[2] into float32[4]" in refusal(growing("best"))


def test_branches_nest_eight_deep(run, refusal):
    x = np.ones((2, 1), np.float32)
    assert run(branches_within(8), [x, np.array([True, False])])[1][0].tolist() == [[-1], [1]]
    assert "nest more than 8 deep" in refusal(branches_within(9))


@pytest.mark.parametrize("batch", [2, "batch"])
def test_one_message_lists_every_unsupported_operator(refusal, batch):
    message = refusal(
        parse(f"""model (float[{batch},2] x) => (float y) {{
            [first] a = Det (x)
            [second] b = Det (x)
            c = Relu (a)
            [own] d = local.Unheard (c)
            e = If (a) <
                then_branch = p () => (t) {{ [then] t = local.Unseen (x) }},
                else_branch = q () => (u) {{ [else] u = local.Untold (x) }}>
            y = Loop (b, , d) <body = body (int64 i, bool go, float v) => (go, w) {{
                [inside] w = local.Unseen (v)
            }}>
        }}""")
    )
    assert "Det at first, second: the operator is not supported" in message
    assert "local.Unheard at own" in message
    assert "local.Unseen at then, inside" in message
    assert "local.Untold at else" in message
    assert "Relu" not in message


def test_unsupported_uses_of_operators_are_listed_too(refusal):
    message = refusal(
        parse(
            """model (float[1] x) => (float[1] a, int64[1,n] b, float[1] c, int64[1] d) {
                [odd] a = Relu <leak = 1> (x)
                [find] b = NonZero (x)
                go = Cast <to = 9> (x)
                [choice] c = If (go) <
                    then_branch = p () => (x) {},
                    else_branch = q () => (twice) { twice = Concat <axis = 0> (x, x) }>
                [wide] d = Add (huge, huge)
            }""",
            huge=np.array([2**40]),
        )
    )
    assert "Relu at odd: the attribute leak is not supported" in message
    assert "NonZero at find: the result's shape depends on the data" in message
    assert "If at choice: the sides of a branch differ" in message
    assert "Add at wide: an int64 constant is beyond int32" in message


def test_a_cut_file_is_refused(refusal):
    whole = classifier().SerializeToString()
    for size in (3, 40, len(whole) // 2, len(whole) - 1):
        assert "cut short or damaged" in refusal(whole[:size])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda m: m.graph.initializer[0].dims.append(2), "needs 1152 bytes, and has 576"),
        (lambda m: m.graph.initializer[0].dims.append(2**40), "filters"),
        (lambda m: m.graph.node[0].input.__setitem__(1, "lost"), "uses lost before it defines it"),
        (lambda m: m.graph.node[0].input.__setitem__(1, "weights"), "weights have no kernel"),
        (lambda m: m.graph.node[2].attribute[1].ints.__setitem__(0, 0), "MaxPool: strides needs"),
        (lambda m: m.graph.node[0].input.__setitem__(0, "b"), "uses b before it defines it"),
        (lambda m: m.graph.node[0].output.__setitem__(0, "b"), "defines b twice"),
        (lambda m: setattr(m.opset_import[0], "version", 99), "the model has opset 99"),
    ],
)
def test_a_corrupt_model_is_refused(refusal, damage, cause):
    model = classifier()
    damage(model)
    assert cause in refusal(model)


def test_what_would_take_too_long_is_refused(refusal, tmp_path):
    endless = """model (float[1] x) => (float[1] y) { y = local.Again (x) }
        <domain: "local", opset_import: ["": 18]> Again (x) => (y) { y = local.Again (x) }"""
    assert "nest more than 32 deep" in refusal(parse(endless))
    vast = "model () => (float y) { all = ConstantOfShape (size) y = ReduceSum (all) }"
    assert "the limit is 33554432" in refusal(parse(vast, size=np.array([2**30])))

    os.truncate(save(classifier(), tmp_path / "large.onnx"), 2**31)
    assert "the limit is 2,147,483,647" in refusal(tmp_path / "large.onnx")


def test_weight_files_are_sent_along(run, daemon, client, tmp_path):
    (tmp_path / "parts").mkdir()
    path = save(classifier(), tmp_path / "split.onnx", "parts/weights.bin")
    image = normal(*IMAGE)
    expected = reference(classifier(), image)
    report, outputs = run(path, [image])
    np.testing.assert_allclose(outputs, expected, atol=1e-5)

    job = client.run(path, image, server=daemon.address)
    np.testing.assert_allclose(job.outputs, expected, atol=1e-5)
    assert job.report.model_sha256 == report["model_sha256"]


def test_a_short_or_missing_weight_file_is_refused(refusal, daemon, client, tmp_path):
    path = save(classifier(), tmp_path / "split.onnx", "weights.bin")
    os.truncate(tmp_path / "weights.bin", 600)
    assert "weights.bin has 600 bytes, but the model wants 32 from offset 576" in refusal(path)
    (tmp_path / "weights.bin").unlink()
    assert "weight file weights.bin is not in" in refusal(path)
    with pytest.raises(FileNotFoundError, match=r"weights\.bin"):
        client.compile(path, server=daemon.address)


@pytest.mark.parametrize(
    "location", ["../private.bin", "{}/private.bin", "link.bin", "up/private.bin"]
)
def test_no_file_outside_the_folder_is_sent(refusal, daemon, client, tmp_path, location):
    folder = tmp_path / "model"
    folder.mkdir()
    (tmp_path / "private.bin").write_bytes(bytes(4096))
    (folder / "link.bin").symlink_to(tmp_path / "private.bin")
    (folder / "up").symlink_to(tmp_path)
    model = classifier()
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value=location.format(tmp_path))
    (folder / "model.onnx").write_bytes(model.SerializeToString())

    assert "lies outside the model's folder" in refusal(folder / "model.onnx")
    with pytest.raises(ValueError, match="lies outside the model's folder"):
        client.compile(folder / "model.onnx", server=daemon.address)
