"""Synthetic speech to learn from: words that espeak-ng speaks, in noise. No person was recorded."""

import io
import random
import subprocess
import wave
from collections.abc import Sequence

import torch
from torch import Tensor

SAMPLE_HZ = 16000
CHUNK = 320  # The samples of one call: 20 ms.
KEYWORDS = ("yes", "no", "stop", "go")
OTHER_WORDS = ("left", "right", "up", "down", "one", "two", "six", "house", "cat", "slow", "top")
ACCENTS = ("en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-us-nyc")
VOICES = ("m1", "m2", "m3", "m4", "m5", "m6", "f1", "f2", "f3", "f4", "klatt", "klatt2")
NEW_VOICES = ("m7", "f5", "klatt3")  # Only tests hear these.

Words = list[list[Tensor]]  # By label: the other words first, and then each keyword.


def spoken(word: str, voices: Sequence[str]) -> Tensor:
    """The word in some accent, voice, speed and pitch, with a peak of 1."""
    voice = f"{random.choice(ACCENTS)}+{random.choice(voices)}"
    speed, pitch = str(random.randint(140, 220)), str(random.randint(25, 75))
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", speed, "-p", pitch, word]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        rate, frames = file.getframerate(), bytearray(file.readframes(file.getnframes()))
    audio = torch.frombuffer(frames, dtype=torch.int16).float()
    audio = torch.fft.irfft(torch.fft.rfft(audio), len(audio) * SAMPLE_HZ // rate)
    audio /= audio.abs().max()
    audible = (audio.abs() > 0.03).nonzero()
    return audio[int(audible[0]) : int(audible[-1])]


def speak(count: int, voices: Sequence[str]) -> Words:
    """`count` utterances of each keyword, and twice as many of other words."""
    others = [spoken(random.choice(OTHER_WORDS), voices) for _ in range(2 * count)]
    return [others, *([spoken(word, voices) for _ in range(count)] for word in KEYWORDS)]


def noise(samples: int) -> Tensor:
    """Between white and pink, with an RMS of 1."""
    spectrum = torch.randn(samples // 2 + 1, dtype=torch.complex64)
    colour = torch.linspace(0.01, 1, len(spectrum)) ** random.uniform(-0.6, 0)
    audio: Tensor = torch.fft.irfft(spectrum * colour, samples)
    return audio / audio.std()


def scene(word: Tensor, label: int, peak: float, background: Tensor) -> tuple[Tensor, Tensor]:
    """A word in background noise, and a label for each chunk.

    A keyword's label holds for 120 ms after it. Around that it is negative: the keyword and
    nothing are both right there.
    """
    after, margin = 6, 3
    word = word[: len(background) - (after + margin + 2) * CHUNK]
    start = random.randrange(len(background) - len(word) - (after + margin) * CHUNK)
    audio = background * peak * 10 ** random.uniform(-2.7, -1.4)
    audio[start : start + len(word)] += peak * word
    labels = torch.zeros(len(audio) // CHUNK, dtype=torch.int64)
    if label:
        end = (start + len(word)) // CHUNK
        labels[(start + len(word) // 2) // CHUNK : end + after + margin] = -label
        labels[end : end + after] = label
    return audio, labels


def scenes(words: Words, count: int, background: Tensor) -> tuple[Tensor, Tensor]:
    """Seconds with one word each, whose peaks are from 3 to 43 dB below full scale."""
    made = []
    for label in random.choices([0, *range(len(words))], k=count):
        start = random.randrange(len(background) - SAMPLE_HZ)
        peak = 0.7 * 10 ** random.uniform(-2, 0)
        part = background[start : start + SAMPLE_HZ]
        made.append(scene(random.choice(words[label]), label, peak, part))
    audio, labels = zip(*made, strict=True)
    return torch.stack(audio), torch.stack(labels)
