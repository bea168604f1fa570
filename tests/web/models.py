"""Writes the models of the dashboard's tests and benchmarks.

models.py FOLDER MARKUP
"""

import sys
from pathlib import Path

import numpy as np

import onnx_control_flow
import onnx_models
from method_models import save_methods
from networks import Network, deep, perceptron, separable
from programs import write_arrays


def marked_up(markup: str) -> Network:
    """Its modules and source file have `markup` in their names."""
    net = Network(1, 4, 5, 6, quantized=True)
    net.conv(net.conv(net.start, 4, 3), 4, 1)
    for node in net.nodes:
        node["metadata"] = {
            "stack_trace": f'File "{markup}.py", line 7, in forward\n    f(x)',
            "nn_module_stack": f"L__self__,,net.Net;L__self__block,{markup},net.Block",
        }
    return net


def split(cuts: int) -> Network:
    """A target without floats needs a new partition after each product of floats."""
    net = Network(1, 4, 5, 6, quantized=True)
    x = net.conv(net.start, 4, 3)
    for _ in range(cuts):
        y = net.call("aten.tanh.default", x.shape, self_=net.conv(x, 4, 1))
        x = net.conv(net.observe(net.call("aten.mul.Tensor", x.shape, self_=x, other=y)), 4, 3)
    return net


def turned() -> Network:
    """Its input has the channels first, so a transpose is left before the convolution."""
    net = Network(1, 4, 5, 6, quantized=True)
    net.conv(net.start, 4, 3)
    return net


folder, markup = Path(sys.argv[1]), sys.argv[2]
marked_up(markup).save(folder / "markup.pt2")
perceptron(200, 1, quantized=True).save(folder / "wide.pt2")
save_methods(folder / "methods.pt2", ("reset", "step"))
onnx_models.save(onnx_control_flow.keras_rnn(70), folder / "loop.onnx")
turned().save(folder / "turned.pt2")
split(3).save(folder / "split.pt2")
deep(5800, quantized=True).save(folder / "deep.pt2")  # A little over 1,000 layers.
separable(16, [8, 16, 16], quantized=False).save(folder / "float.pt2")
samples = np.random.default_rng(0).normal(size=(8, 1, 3, 16, 16)).astype(np.float32)
write_arrays(folder / "calibration.npz", "input", [samples])
np.save(folder / "calibration.npy", samples)
for kind in ("npy", "npz"):
    (folder / kind).mkdir()
for index, sample in enumerate(samples):
    np.save(folder / f"npy/{'Za'[index // 4]}{5 * index}.npy", sample)
    write_arrays(folder / f"npz/{'Za'[index // 4]}{5 * index}.npz", "input", [sample])
write_arrays(folder / "faint.npz", "input", [samples / 1000])
perceptron(1000, 1, quantized=False).save(folder / "classifier.pt2")
random = np.random.default_rng(0)
write_arrays(folder / "calls.npz", "input", [random.normal(size=(600, 1, 1000)).astype(np.float32)])
np.save(folder / "labels.npy", random.integers(0, 1000, 600))
(folder / "parted/weights").mkdir(parents=True)
onnx_models.save(onnx_models.classifier(), folder / "parted/net.onnx", "weights/all.bin")
