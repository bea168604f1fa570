"""Trains the detector, and writes this folder's model and data.

pip install torch==2.13.0 torchvision==0.28.0
python examples/shape_detector/export.py
cd examples/shape_detector
paddock run model.pt2 --input test.npz --expect expected.npz
paddock run model.pt2 --input test.npz --calibration samples.npz
"""

import argparse
import re
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_iou

from detector import MOST_BOXES, pictures, trained

HERE = Path(__file__).resolve().parent


def padded(found: Tensor) -> Tensor:
    """As the compiled program gives it."""
    return F.pad(found, [0, 0] * (found.dim() - 1) + [0, MOST_BOXES - len(found)], value=-1)


def save_model(model: torch.nn.Module, example: Tensor, path: Path) -> None:
    program = torch.export.export(model, (example,))
    # An export records each operator's source line. This keeps your folders out of them.
    for node in program.graph.nodes:
        if trace := node.meta.get("stack_trace"):
            node.meta["stack_trace"] = re.sub(r'File "[^"]*/', 'File "', trace)
    torch.export.save(program, path)


def score(model: torch.nn.Module, count: int) -> str:
    """A shape is found by a box of its kind that overlaps it by more than half."""
    given = hits = wanted = 0
    for picture, boxes, shapes in zip(*pictures(count), strict=True):
        found, _, names = model(picture[None])
        hits += int(((box_iou(boxes, found) > 0.5) & (shapes[:, None] == names)).any(1).sum())
        given += len(found)
        wanted += int((shapes >= 0).sum())
    return f"{given} boxes find {hits} of the {wanted} shapes in {count} new pictures"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=900)
    parser.add_argument("--out", type=Path, default=HERE)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = trained(arguments.steps)
    torch.set_grad_enabled(False)

    # Paddock takes any float dtype, and few levels of float16 keep the files small.
    drawn, boxes, shapes = pictures(48)
    drawn = (drawn * 16).round() / 16
    samples, tests, boxes, shapes = drawn[:32], drawn[32:, None], boxes[32:], shapes[32:]
    save_model(model, tests[0].clone(), arguments.out / "model.pt2")
    np.savez_compressed(arguments.out / "samples.npz", input_0=samples.half().numpy())
    np.savez_compressed(arguments.out / "test.npz", input_0=tests.half().numpy())
    np.savez(arguments.out / "drawn.npz", boxes=boxes.numpy(), shapes=shapes.numpy())

    results = zip(*(map(padded, model(picture)) for picture in tests), strict=True)
    found, scores, names = (torch.stack(column) for column in results)
    np.savez(arguments.out / "expected.npz", output_0=found, output_1=scores, output_2=names)
    print(score(model, 500))


if __name__ == "__main__":
    main()
