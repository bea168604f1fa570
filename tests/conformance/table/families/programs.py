"""What surrounds the operators: edges, weights, assertions, dynamic dimensions and refusals."""

import torch
from torch import nn

from table.case import (
    INT8,
    Case,
    Dynamic,
    Net,
    bools,
    channels_last,
    exactly,
    int32s,
    integers,
    normal,
)

X = normal(3, 4)
IMAGE = normal(2, 3, 5, 4)
IMAGE_LAST = channels_last(2, 3, 5, 4)
BATCH = Dynamic(3)


class TiedWeights(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(9, 4)
        self.head = nn.Linear(4, 9, bias=False)
        self.head.weight = self.words.weight

    def forward(self, tokens):
        return self.head(self.words(tokens).tanh())


class KindsOfConstant(nn.Module):
    """Every place where an archive keeps a tensor, with views that share one storage."""

    def reset_parameters(self):
        storage = torch.randn(6, 8)
        self.window = nn.Parameter(storage[1:4, 2:6])
        self.register_buffer("columns", storage.T[:3, :4])
        self.register_buffer("transient", torch.randn(4), persistent=False)
        self.register_buffer("unused", torch.randn(2))
        self.register_buffer("empty", torch.empty(0, 4))
        self.attribute = torch.randn(3, 1)

    def forward(self, x):
        y = x * self.window + self.columns - self.transient * self.attribute
        return torch.cat([y, self.empty])


def pinned_length(x, lengths):
    longest = lengths.max().item()
    torch._check(longest == x.shape[1])
    return x.masked_fill(torch.arange(longest) >= lengths[:, None], 0)


def bounded_length(x, lengths):
    longest = lengths.max().item()
    torch._check(longest >= 2)
    torch._check(longest <= 4)
    return x[:, :longest] * 2


def asserts_positive(x):
    torch._assert_async((x > 0).all(), "x must be positive")
    return x.log()


def without_gradients(x):
    with torch.no_grad():
        y = x.sin()
    return y + x


def repeats_work(x):
    x.cos()
    return x.exp() * x.exp() + (x + 1) * (x + 1.5) + x.sum(0) - x.sum(1, keepdim=True)


CASES = {
    "identity": Case(lambda x: x, X),
    "output_is_also_an_input": Case(lambda x, y: (y, x + y, x), X, X),
    "output_twice": Case(lambda x: (x.relu(),) * 2, X, also=INT8),
    "output_is_read_again": Case(lambda x: (y := x.tanh(), y * x), X, also=INT8),
    "output_is_constant": Case(Net(lambda m, x: (x + 1, m.table * 2), table=normal(2, 2)), X),
    "outputs_are_nested": Case(lambda x: {"b": x + 1, "a": [x * 2, (x.sum(),)]}, X),
    "outputs_of_every_dtype": Case(lambda x: (x > 0, x.argmax(1), x.int(), x * 2), X),
    "output_is_strided": Case(lambda x: ((x + 1).T, (x + 2)[:, ::2], x[0].expand(2, 4)), X),
    "input_is_unused": Case(lambda _, y: y * 2, integers(0, 5, 2), X),
    "inputs_of_every_dtype": Case(
        lambda a, b, c, d: a * b + c - d, X, bools(4), int32s(0, 9, 4), integers(0, 9, 3, 1)
    ),
    "inputs_are_constants": Case(
        lambda x, n, f, b, s: x.sum(n, b) * f + len(s), X, 1, 0.5, True, "ab"
    ),
    "input_is_none": Case(lambda x, y: x * 2 if y is None else y, X, None),
    "input_is_transposed": Case(lambda x: x + x.sum(0), X.then(torch.t)),
    "input_has_gaps": Case(lambda x: x * 2, normal(4, 8).then(lambda x: x[1:, ::2])),
    "input_is_expanded": Case(lambda x: x + 1, normal(1, 4).then(lambda x: x.expand(3, 4))),
    "twelve_inputs": Case(lambda *xs: sum(x * n for n, x in enumerate(xs)), *[normal(2)] * 12),
    "twelve_outputs": Case(lambda x: [x * n for n in range(12)], normal(2)),
    "channels_last_conv": Case(nn.Conv2d(3, 4, 3, padding=1), IMAGE_LAST, also=INT8),
    "channels_last_weight": Case(
        nn.Conv2d(3, 4, (3, 2)).to(memory_format=torch.channels_last), IMAGE, also=INT8
    ),
    "channels_last_plus_contiguous": Case(torch.add, IMAGE_LAST, IMAGE, also=INT8),
    "channels_last_flattened": Case(
        nn.Sequential(nn.Flatten(), nn.Linear(60, 3)), IMAGE_LAST, also=INT8
    ),
    "channels_last_one_channel": Case(nn.MaxPool2d(2), channels_last(2, 1, 4, 6)),
    "channels_last_3d": Case(nn.Conv3d(3, 2, 2), channels_last(1, 3, 3, 4, 5)),
    "channels_last_output": Case(
        lambda x: x.relu().contiguous(memory_format=torch.channels_last), IMAGE
    ),
    "channels_last_by_to": Case(lambda x: x.to(memory_format=torch.channels_last).mean(1), IMAGE),
    "tied_weights": Case(TiedWeights(), integers(0, 9, 2, 3), also=INT8),
    "one_layer_twice": Case(Net(lambda m, x: m.f(m.f(x).relu()), f=nn.Linear(4, 4)), X, also=INT8),
    "kinds_of_constant": Case(KindsOfConstant(), X),
    "constants_of_every_dtype": Case(
        Net(
            lambda m, x: x * m.mask + m.wide + m.narrow,
            mask=bools(4),
            wide=integers(-9, 9, 4),
            narrow=integers(0, 256, 4, dtype=torch.uint8),
        ),
        X,
    ),
    "constant_is_half": Case(Net(lambda m, x: x * m.w.float(), w=X.then(torch.Tensor.half)), X),
    "constant_is_double": Case(Net(lambda m, x: x * m.w.float(), w=X.then(torch.Tensor.double)), X),
    "constants_fold": Case(Net(lambda m, x: x @ (m.w.T.softmax(0) * 2).tril(), w=X), X),
    "repeated_and_dead_work": Case(repeats_work, X),
    "without_gradients": Case(without_gradients, X),
    "strict_export": Case(
        nn.Sequential(nn.Conv2d(3, 2, 3), nn.BatchNorm2d(2), nn.ReLU(True)), IMAGE, strict=True
    ),
    "pinned_length": Case(pinned_length, X, exactly([2, 4, 1]), strict=True),
    "asserts_positive": Case(asserts_positive, X.then(torch.exp)),
    "dynamic_batch": Case(
        nn.Sequential(nn.Conv2d(3, 2, 3), nn.Flatten(), nn.Linear(8, 3)), normal(BATCH, 3, 4, 4)
    ),
    "dynamic_shared": Case(lambda x, y: torch.cat([x, y], 1), normal(BATCH, 2), normal(BATCH, 4)),
    "dynamic_size_in_a_view": Case(
        lambda x: x.view(x.shape[0] * 2, -1) / x.shape[0], normal(BATCH, 4)
    ),
    "dynamic_size_in_a_slice": Case(lambda x: x[:, : x.shape[1] // 2] + 1, normal(2, Dynamic(7))),
    "dynamic_size_in_arange": Case(lambda x: x + torch.arange(x.shape[1]), normal(2, Dynamic(5))),
    "dynamic_image": Case(
        nn.Sequential(
            nn.Conv2d(3, 2, 3, 2, 1), nn.Upsample(scale_factor=2), nn.AdaptiveAvgPool2d(1)
        ),
        normal(1, 3, Dynamic(9), Dynamic(12)),
    ),
    "dynamic_attention": Case(
        Net(lambda m, x: m.a(x, x, x)[0], a=nn.MultiheadAttention(8, 2, batch_first=True)),
        normal(2, Dynamic(5), 8),
    ),
    "refuses_nonzero": Case(torch.nonzero, X, refused="nonzero"),
    "refuses_masked_select": Case(lambda x: x.masked_select(x > 0), X, refused="masked_select"),
    "refuses_random_numbers": Case(lambda x: x + torch.randn_like(x), X, refused="randn_like"),
    "refuses_training_dropout": Case(lambda x: torch.dropout(x, 0.5, True), X, refused="dropout"),
    "refuses_inverse": Case(torch.linalg.inv, normal(3, 3), refused="linalg_inv"),
    "refuses_open_length": Case(bounded_length, X, exactly([2, 3, 1]), strict=True, refused="item"),
}
