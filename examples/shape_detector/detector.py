"""A detector of squares, discs and triangles, built like YOLO or FCOS, and its training."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import batched_nms, generalized_box_iou_loss, sigmoid_focal_loss

SHAPES = "square", "disc", "triangle"
SIDE, STRIDE = 64, 8
CELLS = SIDE // STRIDE
CANDIDATES, MOST_BOXES = 24, 5
LEAST_SCORE, MOST_OVERLAP = 0.5, 0.4


def layer(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def cell_centres() -> Tensor:
    steps = (torch.arange(CELLS) + 0.5) * STRIDE
    return torch.cartesian_prod(steps, steps).flip(1)


class Network(nn.Module):
    """Each cell of a grid scores each shape, and guesses its distance to the sides of the box."""

    centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            layer(1, 8, 3, stride=2),
            layer(8, 16, 3, stride=2),
            layer(16, 32, 3, stride=2),
            layer(32, 32, 3),
        )
        self.classes = nn.Conv2d(32, len(SHAPES), 3, padding=1)
        self.distances = nn.Conv2d(32, 4, 3, padding=1)
        self.register_buffer("centres", cell_centres().repeat(1, 2))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Logits as [pictures, cells, shapes], and boxes as [pictures, cells, 4]."""
        features = self.backbone(pictures)
        logits = self.classes(features).flatten(2).transpose(1, 2)
        distances = self.distances(features).flatten(2).transpose(1, 2)
        return logits, self.centres + (distances + 1) * torch.tensor([-1.0, -1, 1, 1]) * STRIDE


class Detector(nn.Module):
    """Takes a picture, and gives the boxes (left, top, right, bottom), scores and shapes in it."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, boxes = self.network(picture)
        best, places = logits.flatten().topk(CANDIDATES)
        boxes, scores, shapes = (
            boxes[0, places // len(SHAPES)],
            best.sigmoid(),
            places % len(SHAPES),
        )
        keep = batched_nms(boxes, scores, shapes, MOST_OVERLAP)[:MOST_BOXES]
        # PyTorch now has up to five boxes. The compiled program has five, with -1 in unused ones.
        keep = keep[scores[keep] > LEAST_SCORE]
        return boxes[keep], scores[keep], shapes[keep]


def pictures(count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Noisy pictures, and a box and a shape for each quarter. An empty one has the shape -1."""
    radii = torch.empty(count, 4, 1).uniform_(6, 11)
    quarters = torch.tensor([[1.0, 1], [3, 1], [1, 3], [3, 3]]) * SIDE / 4
    centres = quarters + torch.empty(count, 4, 2).uniform_(-1, 1) * (SIDE / 4 - radii)
    shapes = torch.randint(-2, len(SHAPES), (count, 4)).clamp(min=-1)

    pixels = torch.arange(SIDE) + 0.5
    x = ((pixels - centres[..., :1]) / radii)[:, :, None, :]
    y = ((pixels - centres[..., 1:]) / radii)[:, :, :, None]
    which = shapes[..., None, None]
    inside = (
        ((which == 0) & (x.abs() < 1) & (y.abs() < 1))
        | ((which == 1) & (x * x < 1 - y * y))
        | ((which == 2) & (y < 1) & (2 * x.abs() < y + 1))
    )
    ink = (inside * torch.empty(count, 4, 1, 1).uniform_(0.4, 0.7)).sum(1, keepdim=True)
    drawn = ink + 0.3 * torch.rand(count, 1, SIDE, SIDE)
    return drawn, torch.cat([centres - radii, centres + radii], dim=2), shapes


def loss(logits: Tensor, guesses: Tensor, boxes: Tensor, shapes: Tensor) -> Tensor:
    """A cell answers for a shape whose centre is near it, and learns the boxes of some more."""
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    distances = (cell_centres()[:, None] - centres[:, None]).abs().amax(3)
    nearest, quarter = distances.masked_fill(shapes[:, None] < 0, SIDE).min(2)
    wanted = F.one_hot(shapes.gather(1, quarter).clamp(min=0), len(SHAPES))
    wanted = wanted * (nearest < 0.75 * STRIDE)[..., None]
    near = nearest < 1.25 * STRIDE
    right = boxes.gather(1, quarter[..., None].expand(-1, -1, 4))
    of_shapes = sigmoid_focal_loss(logits, wanted.float(), alpha=0.5, gamma=1, reduction="sum")
    total: Tensor = 4 * of_shapes + generalized_box_iou_loss(guesses[near], right[near], "sum")
    return total / len(logits)


def trained(steps: int) -> Detector:
    network = Network()
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in range(steps):
        drawn, boxes, shapes = pictures(16)
        optimizer.zero_grad()
        logits, guesses = network(drawn)
        loss(logits, guesses, boxes, shapes).backward()
        optimizer.step()
        schedule.step()
    detector = Detector(network)
    detector.eval()
    return detector
