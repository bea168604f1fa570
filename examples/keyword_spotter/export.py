"""Trains the keyword spotter on synthetic speech, and writes this folder's model and data.

apt install espeak-ng
pip install numpy torch==2.13.0
cd examples/keyword_spotter
python export.py
paddock run float.pt2 --calibration samples.npz --input inputs.npz --expect expected.npz
"""

import argparse
import random
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.export import ExportedProgram

from model import UNITS, KeywordSpotter, Network, scores_of, trained
from speech import CHUNK, NEW_VOICES, SAMPLE_HZ, VOICES, Words, noise, scene, scenes, speak

HERE = Path(__file__).resolve().parent
# The label and the peak of each word: from 3 to 40 dB below full scale.
CALIBRATION = ((3, 0.7), (1, 0.01), (4, 0.1), (2, 0.3))
TEST = ((1, 0.5), (2, 0.01), (0, 0.2), (3, 0.03), (4, 0.7))


def recording(words: Words, script: Sequence[tuple[int, float]]) -> tuple[Tensor, Tensor]:
    """Consecutive calls, with a word in every 0.8 seconds, and the label of each call."""
    made = [
        scene(random.choice(words[label]), label, peak, noise(40 * CHUNK)) for label, peak in script
    ]
    audio, labels = map(torch.cat, zip(*made, strict=True))
    # Paddock takes any float dtype, and float16 halves the files.
    return audio.half().view(-1, 1, CHUNK), labels


def share_recognised(network: Network, words: Words, count: int = 300) -> float:
    """Of words in one stream: a keyword must be reported and no other, and other words never."""
    audio, labels = scenes(words, count, noise(SAMPLE_HZ * 8))
    scores, _ = scores_of(network, audio.view(1, -1), torch.zeros(1, 1, UNITS))
    reported = scores.argmax(dim=2).view_as(labels)
    right = [
        set(heard.tolist()) | {0} == {0, int(said.max())}
        for heard, said in zip(reported, labels, strict=True)
    ]
    return sum(right) / count


def shorten_paths(program: ExportedProgram) -> None:
    """An export records each operator's source line. This keeps your folders out of them."""
    for node in program.graph.nodes:
        if trace := node.meta.get("stack_trace"):
            node.meta["stack_trace"] = re.sub(r'File "[^"]*/', 'File "', trace)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, default=HERE)
    parser.add_argument("--utterances", type=int, default=120, help="of each keyword")
    parser.add_argument("--steps", type=int, default=1000)
    options = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)

    words = speak(options.utterances, VOICES)
    new_words = speak(max(options.utterances // 8, 1), NEW_VOICES)
    network = trained(words, options.steps)
    torch.set_grad_enabled(False)
    print(f"{share_recognised(network, new_words):.1%} of words in new voices are recognised")

    program = torch.export.export(KeywordSpotter(network), (torch.zeros(1, CHUNK),))
    shorten_paths(program)
    torch.export.save(program, options.out / "float.pt2")

    np.savez(options.out / "samples.npz", input_0=recording(words, CALIBRATION)[0].numpy())
    chunks, labels = recording(new_words, TEST)
    np.savez(options.out / "inputs.npz", input_0=chunks.numpy())
    np.save(options.out / "labels.npy", labels.numpy())
    spotter = KeywordSpotter(network)
    results = [spotter(chunk.float()) for chunk in chunks]
    probabilities, classes = map(torch.stack, zip(*results, strict=True))
    np.savez(options.out / "expected.npz", output_0=probabilities.numpy(), output_1=classes.numpy())


if __name__ == "__main__":
    main()
