"""Generated networks of any size, with seeded weights, for measuring the compiler."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from archives import Archive, Value

INT8 = np.dtype("int8")
ACTIVATION: dict[str, Any] = {"scale": 0.03, "zero_point": -3, "quant_min": -128, "quant_max": 127}


class Network(Archive):
    """Layers in float, or between Q/DQ nodes as ExecuTorch's Arm quantizer places them."""

    def __init__(self, *shape: int, quantized: bool) -> None:
        super().__init__(*shape)
        self.quantized = quantized
        self.random = np.random.default_rng(0)
        self.start = self.observe(self.input)

    def observe(self, x: Value) -> Value:
        if not self.quantized:
            return x
        op = "quantized_decomposed.{}_per_tensor.default".format
        x = self.call(op("quantize"), x.shape, "int8", input=x, **ACTIVATION, dtype=INT8)
        return self.call(op("dequantize"), x.shape, input=x, **ACTIVATION, dtype=INT8)

    def parameter(self, shape: tuple[int, ...], scale: float, dtype: str) -> Value:
        steps = self.random.integers(-127, 128, shape, dtype=dtype)
        if not self.quantized:
            return self.weight(steps.astype(np.float32) * np.float32(scale))
        return self.call(
            "quantized_decomposed.dequantize_per_channel.default",
            shape,
            input=self.weight(steps),
            scales=self.weight(np.full(shape[0], scale, np.float32)),
            zero_points=self.weight(np.zeros(shape[0], np.int64)),
            axis=0,
            quant_min=int(np.iinfo(dtype).min) + 1,
            quant_max=int(np.iinfo(dtype).max),
            dtype=np.dtype(dtype),
        )

    def weight_and_bias(self, *shape: int) -> dict[str, Value]:
        scale = 0.02 / math.sqrt(math.prod(shape[1:]))
        return {
            "weight": self.parameter(shape, scale, "int8"),
            "bias": self.parameter(shape[:1], scale * ACTIVATION["scale"], "int32"),
        }

    def conv(self, x: Value, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> Value:
        batch, channels, *image = x.shape
        y = self.call(
            "aten.conv2d.default",
            (batch, outputs, *(math.ceil(size / stride) for size in image)),
            input=x,
            **self.weight_and_bias(outputs, channels // groups, kernel, kernel),
            stride=[stride] * 2,
            padding=[kernel // 2] * 2,
            dilation=[1, 1],
            groups=groups,
        )
        return self.observe(self.call("aten.relu_.default", y.shape, self_=y))

    def linear(self, x: Value, outputs: int) -> Value:
        parameters = self.weight_and_bias(outputs, x.shape[-1])
        shape = (*x.shape[:-1], outputs)
        return self.observe(self.call("aten.linear.default", shape, input=x, **parameters))

    def permute(self, x: Value, *order: int) -> Value:
        shape = tuple(x.shape[axis] for axis in order)
        return self.observe(self.call("aten.permute.default", shape, self_=x, dims=order))

    def add(self, x: Value, y: Value) -> Value:
        return self.observe(self.call("aten.add.Tensor", x.shape, self_=x, other=y))

    def tanh(self, x: Value) -> Value:
        return self.observe(self.call("aten.tanh.default", x.shape, self_=x))

    def block(self, x: Value) -> Value:
        """A convolution, then a linear layer over the channels, around which `x` skips."""
        y = self.permute(self.conv(x, x.shape[1], 3), 0, 2, 3, 1)
        return self.add(x, self.permute(self.tanh(self.linear(y, x.shape[1])), 0, 3, 1, 2))


def separable(size: int, widths: list[int], quantized: bool) -> Network:
    """In the manner of MobileNet: the image halves wherever the channels double."""
    net = Network(1, 3, size, size, quantized=quantized)
    x = net.conv(net.start, widths[0], 3, 2)
    for width in widths[1:]:
        channels = x.shape[1]
        x = net.conv(net.conv(x, channels, 3, width // channels, channels), width, 1)
    return net


def ds_cnn() -> Network:
    """MLPerf Tiny's keyword spotter in int8, but with a first kernel of 7 by 7, not 10 by 4."""
    net = Network(1, 1, 49, 10, quantized=True)
    x = net.conv(net.start, 64, 7, 2)
    for _ in range(4):
        x = net.conv(net.conv(x, 64, 3, groups=64), 64, 1)
    net.linear(net.observe(net.call("aten.mean.dim", (1, 64), self_=x, dim=[2, 3])), 12)
    return net


def mobilenet_v2(size: int) -> Network:
    """Its shapes in int8, but with a ReLU after every convolution."""
    net = Network(1, 3, size, size, quantized=True)
    x = net.conv(net.conv(net.conv(net.start, 32, 3, 2), 32, 3, groups=32), 16, 1)
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            wide = 6 * x.shape[1]
            y = net.conv(net.conv(net.conv(x, wide, 1), wide, 3, stride, wide), width, 1)
            x = net.add(x, y) if x.shape == y.shape else y
    x = net.conv(x, 1280, 1)
    net.linear(net.observe(net.call("aten.mean.dim", (1, 1280), self_=x, dim=[2, 3])), 1000)
    return net


def perceptron(width: int, depth: int, quantized: bool) -> Network:
    net = Network(1, width, quantized=quantized)
    x = net.start
    for _ in range(depth):
        x = net.tanh(net.linear(x, width))
    return net


def deep(nodes: int, quantized: bool) -> Network:
    """Residual blocks in a row."""
    net = Network(1, 4, 5, 6, quantized=quantized)
    x = net.start
    while len(net.nodes) < nodes:
        x = net.block(x)
    return net


def skipping(nodes: int, quantized: bool) -> Network:
    """In the manner of U-Net: every value of the first half stays alive until the second."""
    net = Network(1, 4, 5, 6, quantized=quantized)
    skips = [net.start]
    while len(net.nodes) < nodes * 0.85:
        skips.append(net.block(skips[-1]))
    x = skips.pop()
    while skips:
        x = net.add(x, skips.pop())
    return net
