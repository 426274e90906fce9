"""Training the cell classifier: from named crops, and from its own names for others."""

from typing import NamedTuple

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from torch import Tensor, nn
from torch.nn import functional

from cellseg_desktop.segmentation.classifier import CellClassifier
from cellseg_desktop.training.crop_views import CropViews
from cellseg_desktop.training.loop import Run, fit

_SMOOTHING = 0.05
_HEAD_RATE = 1e-3
_BATCH = 256


class Lesson(NamedTuple):
    """One row for each crop."""

    targets: NDArray  # the chance of each class
    weights: NDArray  # how often it is drawn
    offsets: NDArray  # added to its logits, so that the network need not learn what its source tells


def pretrained_classifier(spec: dict, weights: str) -> CellClassifier:
    """A classifier whose backbone starts from timm's weights of this tag, which timm downloads."""
    network = CellClassifier(**spec)
    pretrained = timm.create_model(f"{spec['backbone']}.{weights}", pretrained=True, num_classes=0)
    network.backbone.load_state_dict(pretrained.state_dict())
    return network


def train_classifier(network: CellClassifier, views: CropViews, lesson: Lesson, run: Run, learning_rate: float) -> None:
    chances, weights, shifts = (torch.tensor(values, dtype=torch.float32, device=run.device) for values in lesson)
    draws = weights.cumsum(0) / weights.sum()

    def batch_loss(batch_size: int) -> Tensor:
        chosen = torch.searchsorted(draws, torch.rand(batch_size, device=run.device)).clamp(max=len(draws) - 1)
        rgb = views.draw(chosen)
        with run.mixed_precision():
            logits = network(rgb)[0].float()
        return functional.cross_entropy(logits + shifts[chosen], chances[chosen], label_smoothing=_SMOOTHING)

    def rate_factor(name: str) -> float:
        return _HEAD_RATE / learning_rate if name.startswith("head.") else 1.0

    if run.device.type == "cpu":  # there, the gradients of depthwise filters take over a third of each step
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)
    batch_size = 32 if run.device.type == "cpu" else _BATCH
    fit(network, batch_loss, run, batch_size=batch_size, learning_rate=learning_rate, rate_factor=rate_factor)


@torch.inference_mode()
def predict_logits(network: CellClassifier, pictures: NDArray, run: Run, turns: int = 1) -> NDArray[np.float32]:
    """The logits of each crop, as a mean over this many quarter turns of it."""
    parts = []
    for first in range(0, len(pictures), _BATCH):
        rgb = torch.from_numpy(pictures[first : first + _BATCH]).to(run.device)
        with run.mixed_precision():
            parts.append(torch.stack([network(rgb.rot90(turn, (1, 2)))[0].float() for turn in range(turns)]).mean(0))
    return torch.cat(parts).cpu().numpy()


def names_in_proportion(logits: NDArray, shares: NDArray, temperature: float = 0.5) -> NDArray:
    """Sharpened class chances for unnamed cells, shifted so that the classes come out in these shares.

    Left alone, a network names a source's cells only as the classes that it has seen from that source.
    """
    shift = np.zeros(len(shares))
    for _ in range(200):
        chances = softmax(logits / temperature + shift, axis=1)
        shift += np.log(shares / shares.sum() / chances.mean(0))
    return chances


def best_temperature(logits: NDArray, classes: NDArray) -> float:
    """What to divide the logits by, for the chances to fit these true classes best."""

    def surprise(temperature: float) -> float:
        return -log_softmax(logits / temperature, axis=1)[np.arange(len(classes)), classes].mean()

    return float(minimize_scalar(surprise, bounds=(0.25, 4), method="bounded").x)


@torch.no_grad()
def adjust_head(network: CellClassifier, shift: NDArray, temperature: float = 1.0) -> None:
    """Make the network's logits logits / temperature + shift."""
    network.head.bias.div_(temperature).add_(torch.from_numpy(shift).to(network.head.bias))
    network.head.weight.div_(temperature)
