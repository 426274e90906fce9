"""The fast network: a U-Net that never convolves at full resolution."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cellseg_desktop.segmentation.maps import MapLayout


class FastNetwork(nn.Module):
    """From uint8 RGB (N, H, W, 3) to the maps of `MapLayout` (N, maps, H, W). H and W are multiples of `stride`.

    Level i works at 1 / 2^(i + 1) of the resolution, with `down[i]` residual convolutions on the way down and
    `up[i]` on the way up. Nothing pools over the input, so a pixel's maps do not depend on the tile that holds it.
    """

    def __init__(
        self,
        widths: Sequence[int] = (16, 32, 64, 96),
        down: Sequence[int] = (1, 2, 2, 3),
        up: Sequence[int] = (1, 2, 1),
        classes: int = 1,
        nucleus: bool = False,
    ) -> None:
        super().__init__()
        self.layout = MapLayout(classes, nucleus)
        self.stride = 2 ** len(widths)
        self.encoder = nn.ModuleList(
            nn.Sequential(_convolution(before, width, 3 if level else 4, 2), nn.ReLU(), _residuals(width, count))
            for level, (before, width, count) in enumerate(zip((3, *widths[:-1]), widths, down, strict=True))
        )
        self.narrow = nn.ModuleList(_convolution(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.decoder = nn.ModuleList(_residuals(width, count) for width, count in zip(widths[:-1], up, strict=True))
        self.head = nn.Conv2d(widths[0], 4 * self.layout.total, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        features = rgb.permute(0, 3, 1, 2).to(self.head.weight.dtype) * (1 / 64) - 2.5
        skips = []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        for narrow, level, skip in reversed(list(zip(self.narrow, self.decoder, skips[:-1], strict=True))):
            features = level(skip + functional.interpolate(narrow(features), scale_factor=2.0))
        return functional.pixel_shuffle(self.head(features), 2)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolution = _convolution(width, width, 3)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.convolution(features))


def _residuals(width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(_Residual(width) for _ in range(count)))


def _convolution(before: int, after: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, size, stride, (size - 1) // 2, bias=False), nn.BatchNorm2d(after))
