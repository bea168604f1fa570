"""TensorFlow Lite Micro's signal operators in generated files. Each case returns its outputs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from tflite_models import RandomGraph, Tensor, number_of

Shape = tuple[int, ...]
Outputs = list[Tensor]


def loud_and_quiet(rng: np.random.Generator, shape: Shape, dtype: str) -> np.ndarray:
    """Calls of noise, square waves, silence and the extremes of the dtype, in turn."""
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    size = shape[1:]
    kinds: list[Callable[[], Any]] = [
        lambda: rng.integers(low, high, size, endpoint=True),
        lambda: np.where(np.sin(np.arange(size[-1]) * rng.uniform(0.1, 3)) < 0, low, high),
        lambda: rng.integers(low, high, size) >> rng.integers(2, np.iinfo(dtype).bits),
        lambda: 0,
        lambda: rng.choice([low, high], size),
        lambda: low,
    ]
    calls = [np.broadcast_to(kinds[call % len(kinds)](), size) for call in range(shape[0])]
    return np.array(calls, dtype)


class SignalGraph(RandomGraph):
    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed, "int16")

    def signal(self, name: str, inputs: Outputs, outputs: Any, **options: int) -> Any:
        return self.op(f"Signal{name}", inputs, outputs, custom=bytes(flexbuffers.Dumps(options)))

    def samples(self, *shape: int, dtype: str = "int16") -> Tensor:
        x: Tensor = self.input(shape, dtype)
        if dtype != "float32":
            self.draws[x] = lambda shape: loud_and_quiet(self.rng, shape, dtype)
        return x

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        y: Tensor = self.op("CAST", [x], self.tensor(x.shape, dtype))
        return y

    def of_all_sizes(self, shape: Shape, dtype: str) -> np.ndarray:
        bits = np.iinfo(dtype).bits
        numbers = self.rng.integers(0, 2**bits, shape, dtype)
        return np.asarray(numbers >> self.rng.integers(0, bits, shape, dtype))

    def words(self, count: int) -> Tensor:
        """An input of uint32."""
        x = self.input((count,), "int32")
        self.draws[x] = lambda shape: self.of_all_sizes(shape, "uint32")
        return self.cast(x, "uint32")

    def shorts(self, numbers: Any) -> Tensor:
        table: Tensor = self.constant(np.array(numbers, np.int16))
        return table

    def windowed(self, x: Tensor, weights: Tensor, shift: int) -> Tensor:
        y: Tensor = self.signal("Window", [x, weights], self.like(x), shift=shift)
        return y

    def auto_scale(self, x: Tensor) -> Outputs:
        return list(self.signal("FftAutoScale", [x], [self.like(x), self.tensor((), "int32")]))

    def transform(self, name: str, x: Tensor, length: int) -> Tensor:
        y: Tensor = self.like(x, (*x.shape[:-1], length + 2 * (name == "Rfft")))
        self.signal(name, [x], y, T=number_of("TensorType", x.dtype.upper()), fft_length=length)
        return y

    def energy(self, x: Tensor, start: int, end: int) -> Tensor:
        """With zeros for the bins that TFLM leaves unwritten."""
        bins = x.shape[0] // 2
        y = self.signal(
            "Energy", [x], self.tensor((bins,), "uint32"), start_index=start, end_index=end
        )
        bounds = [self.ints([number]) for number in (start, end, 1)]
        written = self.tensor((end - start,), "int32")
        self.op("STRIDED_SLICE", [self.cast(y, "int32"), *bounds], written, begin_mask=0)
        parts = [self.ints([0] * start), written, self.ints([0] * (bins - end))]
        return self.cast(
            self.op("CONCATENATION", parts, self.tensor((bins,), "int32"), axis=0), "uint32"
        )

    def filter_bank(self, x: Tensor, channels: int, most_weight: int) -> Tensor:
        widths = self.rng.integers(0, 14, channels + 1)
        starts = np.sort(self.rng.integers(0, x.shape[0] - 13, channels + 1))
        weights = self.rng.integers(0, most_weight, (2, widths.sum()), endpoint=True)
        tables = [*weights, starts, widths.cumsum() - widths, widths]
        y: Tensor = self.tensor((channels,), "uint64")
        self.signal("FilterBank", [x, *map(self.shorts, tables)], y, num_channels=channels)
        return y

    def root(self, x: Tensor, bits: Tensor) -> Tensor:
        y: Tensor = self.signal("FilterBankSquareRoot", [x, bits], self.tensor(x.shape, "uint32"))
        return y

    def subtraction(
        self, x: Tensor, bits: int = 14, finer: int = 10, clamps: bool = False
    ) -> Outputs:
        even, odd, least = (self.between(0, 2**bits // 4) for _ in range(3))
        outputs = self.signal(
            "FilterBankSpectralSubtraction",
            [x],
            [self.like(x), self.like(x)],
            num_channels=x.shape[0],
            smoothing=even,
            one_minus_smoothing=2**bits - even,
            alternate_smoothing=odd,
            alternate_one_minus_smoothing=2**bits - odd,
            smoothing_bits=finer,
            min_signal_remaining=least,
            clamping=clamps,
            spectral_subtraction_bits=bits,
        )
        return list(outputs)

    def pcan(self, x: Tensor, noise: Tensor, gains: np.ndarray, shift: int) -> Tensor:
        y: Tensor = self.signal(
            "PCAN", [x, noise, self.shorts(gains)], self.like(x), snr_shift=shift
        )
        return y

    def log(self, x: Tensor, scale: int, shift: int) -> Tensor:
        y: Tensor = self.tensor(x.shape, "int16")
        self.signal("FilterBankLog", [x], y, output_scale=scale, input_correction_bits=shift)
        return y

    def if_valid(self, x: Tensor, is_valid: Tensor) -> Outputs:
        """With zeros where TFLM leaves x unwritten."""
        zeros = self.shorts(np.zeros(x.shape))
        return [self.op("SELECT_V2", [is_valid, x, zeros], self.like(x)), is_valid]

    def framer(self, x: Tensor, size: int, step: int, prefill: bool) -> Outputs:
        outputs = [
            self.like(x, (*x.shape[:-1], x.shape[-1] // step, size)),
            self.tensor((), "bool"),
        ]
        self.signal("Framer", [x], outputs, frame_size=size, frame_step=step, prefill=prefill)
        return self.if_valid(*outputs)

    def stacker(self, x: Tensor, left: int, right: int, step: int) -> Outputs:
        outputs = [self.like(x, (x.shape[0] * (left + 1 + right),)), self.tensor((), "bool")]
        context = {"stacker_left_context": left, "stacker_right_context": right}
        self.signal("Stacker", [x], outputs, num_channels=x.shape[0], stacker_step=step, **context)
        return self.if_valid(*outputs)

    def overlap_add(self, x: Tensor, step: int) -> Tensor:
        y: Tensor = self.like(x, (*x.shape[:-2], x.shape[-2] * step))
        self.signal(
            "OverlapAdd", [x], y, T=number_of("TensorType", x.dtype.upper()), frame_step=step
        )
        return y


def windows(g: SignalGraph) -> Outputs:
    return [
        g.windowed(g.samples(2, 3, 37), g.shorts(g.values(37, "int16")), 12),
        g.windowed(g.samples(10), g.samples(5), 0),
        g.windowed(g.samples(64), g.samples(64), 15),
    ]


def auto_scales(g: SignalGraph) -> Outputs:
    """After -32768, what TFLM finds depends on the order of the samples."""
    outputs = [*g.auto_scale(g.samples(101)), *g.auto_scale(g.samples(1))]
    for _ in range(4):
        x = g.input((6,), "int16")
        g.draws[x] = lambda shape: g.rng.choice([-32768, -32768, -9000, -300, -5, 0, 70], shape)
        outputs += g.auto_scale(x)
    return outputs


def transforms(dtype: str, *lengths: int) -> Callable[[SignalGraph], Outputs]:
    def case(g: SignalGraph) -> Outputs:
        outputs = []
        for length in lengths:
            rows = g.pick((), (2,))
            x = g.samples(*rows, g.pick(length, g.between(length // 2, length)), dtype=dtype)
            spectrum = g.samples(*rows, length + 2, dtype=dtype)
            outputs += [g.transform("Rfft", x, length), g.transform("Irfft", spectrum, length)]
        return outputs

    return case


def energies(g: SignalGraph) -> Outputs:
    return [
        g.cast(g.energy(g.samples(66), start, end), "int32") for start, end in [(3, 30), (1, 2)]
    ]


def filter_banks(g: SignalGraph) -> Outputs:
    sums = g.filter_bank(g.words(70), 12, 32767)
    return [g.cast(g.root(sums, g.ints(0)), "int32")]


def square_roots(g: SignalGraph) -> Outputs:
    roots = [1, 2**16 - 1, 2**16, 2**32 - 1, *map(int, g.of_all_sizes((40,), "uint32"))]
    edges = [max(r * r + more, 0) for r in roots for more in (-1, 0, r, r + 1, 2 * r)]
    numbers = np.concatenate([np.array(edges, np.uint64), g.of_all_sizes((100,), "uint64")])
    bits = g.input((), "int32")
    g.draws[bits] = lambda shape: np.arange(shape[0]) * 5 % 16
    return [g.cast(g.root(g.constant(numbers), bits), "int32")]


def subtractions(g: SignalGraph) -> Outputs:
    settings = [(14, 10, False), (14, 0, True), (30, 3, True)]
    return [g.cast(y, "int32") for each in settings for y in g.subtraction(g.words(41), *each)]


def gain_controls(g: SignalGraph) -> Outputs:
    tables = [(g.values(125, "int16"), shift) for shift in (0, 6, 17, 35)]
    return [g.cast(g.pcan(g.words(99), g.words(99), *each), "int32") for each in tables]


def logarithms(g: SignalGraph) -> Outputs:
    return [g.log(g.words(300), *each) for each in [(64, 3), (1600, 0), (2900, 0), (70000, 9)]]


def framers(g: SignalGraph) -> Outputs:
    return [
        *g.framer(g.samples(4), 10, 4, prefill=True),
        *g.framer(g.samples(4), 10, 4, prefill=False),
        *g.framer(g.samples(2, 6), 11, 2, prefill=False),
        *g.framer(g.samples(2, 1, 9), 3, 3, prefill=True),
        *g.framer(g.samples(10), 3, 5, prefill=False),
    ]


def stackers(g: SignalGraph) -> Outputs:
    contexts = [(0, 0, 1), (2, 0, 1), (0, 2, 3), (2, 1, 2), (1, 3, 1)]
    return [y for context in contexts for y in g.stacker(g.samples(5), *context)]


def delays(g: SignalGraph) -> Outputs:
    inputs = {0: g.samples(4), 3: g.samples(2, 7), 11: g.samples(2, 1, 4)}
    return [g.signal("Delay", [x], g.like(x), delay_length=length) for length, x in inputs.items()]


def overlap_adds(g: SignalGraph) -> Outputs:
    return [
        g.overlap_add(g.samples(*shape, dtype=dtype), step)
        for dtype in ("int16", "float32")
        for shape, step in [((1, 8), 4), ((2, 3, 10), 3), ((2, 5), 5)]
    ]


def casts(g: SignalGraph) -> Outputs:
    reals = g.input((50,), "float32")
    g.draws[reals] = lambda shape: (
        g.rng.uniform(0, 2**32 - 256, shape) / g.rng.choice([1, 1e8], shape)
    )
    words = g.words(200)
    sources = [reals, g.samples(9), g.samples(9, dtype="int8")]
    return [
        *(g.cast(words, dtype) for dtype in ("float32", "int16", "int8")),
        *(g.cast(g.cast(x, "uint32"), "int32") for x in sources),
        g.cast(g.op("RESHAPE", [words, g.ints([2, 100])], g.like(words, (2, 100))), "int32"),
    ]


def front_end(g: SignalGraph) -> Outputs:
    """From a hop of samples to a stack of features, as a keyword spotter has it."""
    frame, _ = g.framer(g.samples(40), 120, 40, prefill=True)
    frame = g.windowed(frame, g.shorts(np.hanning(120) * 4096), 12)
    scaled, bits = g.auto_scale(g.op("RESHAPE", [frame, g.ints([120])], g.like(frame, (120,))))
    bank = g.filter_bank(g.energy(g.transform("Rfft", scaled, 128), 2, 60), 10, 4096)
    gains = np.concatenate(
        [[30000, 29000], np.outer(28000 * 0.7 ** np.arange(31), [1, -0.3, 0, 0]).flat]
    )
    features = g.log(g.pcan(*g.subtraction(g.root(bank, bits)), gains, 6), 64, 3)
    return g.stacker(features, 3, 0, 1)


CASES: dict[str, Callable[[SignalGraph], Outputs]] = {
    "windows": windows,
    "auto_scales": auto_scales,
    "int16_transforms": transforms("int16", 4, 6, 32, 100, 256, 480, 512),
    "int32_transforms": transforms("int32", 8, 30, 256),
    "float_transforms": transforms("float32", 4, 30, 256),
    "energies": energies,
    "filter_banks": filter_banks,
    "square_roots": square_roots,
    "subtractions": subtractions,
    "gain_controls": gain_controls,
    "logarithms": logarithms,
    "framers": framers,
    "stackers": stackers,
    "delays": delays,
    "overlap_adds": overlap_adds,
    "casts": casts,
    "front_end": front_end,
}


def graph_of(names: list[str], seed: int = 0) -> SignalGraph:
    graph = SignalGraph(seed)
    for name in names:
        for output in CASES[name](graph):
            output.name = f"{name}_{len(graph.outputs)}"
            graph.outputs.append(output)
    return graph
