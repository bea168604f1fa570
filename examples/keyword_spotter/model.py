"""A keyword spotter that listens to 20 ms of samples at a time, and its training."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from speech import CHUNK, KEYWORDS, SAMPLE_HZ, Words, noise, scenes

FRAME, BANDS, COEFFICIENTS, UNITS = 512, 32, 13, 48


def mel_bank() -> Tensor:
    """Triangles from 60 to 7,600 Hz, as [bins, bands]."""
    low, high = torch.log1p(torch.tensor([60.0, 7600.0]) / 700).tolist()
    edges = 700 * torch.expm1(torch.linspace(low, high, BANDS + 2))
    hertz: Tensor = torch.fft.rfftfreq(FRAME, 1 / SAMPLE_HZ)[:, None]
    rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    return torch.minimum(rising, falling).clamp(min=0)


class Mfcc(nn.Module):
    """From [batch, samples] to [batch, frames, coefficients]."""

    def __init__(self) -> None:
        super().__init__()
        angles = (
            (torch.arange(BANDS)[:, None] + 0.5) * torch.arange(COEFFICIENTS) * torch.pi / BANDS
        )
        self.window = nn.Buffer(torch.hann_window(FRAME))
        self.bank = nn.Buffer(mel_bank())
        self.cosines = nn.Buffer(torch.cos(angles))

    def forward(self, audio: Tensor) -> Tensor:
        spectra = torch.stft(
            audio, FRAME, CHUNK, window=self.window, center=False, return_complex=True
        )
        powers = spectra.abs().square().mT
        return torch.log(powers @ self.bank + 1e-6) @ self.cosines


class Network(nn.Module):
    """Scores each frame: nothing first, and then each keyword."""

    def __init__(self) -> None:
        super().__init__()
        self.mfcc = Mfcc()
        self.norm = nn.BatchNorm1d(COEFFICIENTS, affine=False)
        self.gru = nn.GRU(COEFFICIENTS, UNITS, batch_first=True)
        self.head = nn.Linear(UNITS, 1 + len(KEYWORDS))

    def forward(self, audio: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        features = self.mfcc(audio)
        features = self.norm(features.flatten(0, 1)).view_as(features)
        outputs, memory = self.gru(features, memory)
        return self.head(outputs), memory


class KeywordSpotter(nn.Module):
    """Takes [1, CHUNK] new samples, and gives each class's probability and the likeliest class.

    The buffers that it writes are the program's state: the samples that the next frame shares with
    this one, and the network's memory.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        self.samples = nn.Buffer(torch.zeros(1, FRAME - CHUNK))
        self.memory = nn.Buffer(torch.zeros(1, 1, UNITS))

    def forward(self, chunk: Tensor) -> tuple[Tensor, Tensor]:
        frame = torch.cat([self.samples, chunk], dim=1)
        scores, memory = self.network(frame, self.memory)
        self.samples.copy_(frame[:, CHUNK:])
        self.memory.copy_(memory)
        return scores[0].softmax(dim=1), scores[0].argmax(dim=1)


def scores_of(network: Network, audio: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """For all chunks of a batch of recordings at once."""
    scores, memory = network(F.pad(audio, (FRAME - CHUNK, 0)), memory)
    return scores, memory


def loss_of(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy, where a negative label allows nothing as well as its keyword."""
    is_right = F.one_hot(labels.abs(), scores.shape[2]).bool()
    is_right[..., 0] |= labels < 0
    return -scores.log_softmax(dim=2).masked_fill(~is_right, -torch.inf).logsumexp(dim=2).mean()


def trained(words: Words, steps: int, batch: int = 48) -> Network:
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-2, total_steps=steps)
    background = torch.cat([noise(SAMPLE_HZ * 2) for _ in range(32)])
    # Most seconds start from the memory that the last one left, as in an endless stream.
    memory = torch.zeros(1, batch, UNITS)
    for _ in range(steps):
        audio, labels = scenes(words, batch, background)
        goes_on = torch.rand(batch, 1) > 0.1
        scores, memory = scores_of(network, audio, memory.detach() * goes_on)
        optimizer.zero_grad()
        loss_of(scores, labels).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        schedule.step()
    network.eval()
    return network
