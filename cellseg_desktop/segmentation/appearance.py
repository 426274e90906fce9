"""What a cell looks like, in a few numbers: the embedding of a model that has no classifier to give one."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.tiling import aligned

# In working pixels.
_PATCH, _MARGIN, _LARGEST_REACH = 512, 32, 256
_GRAIN, _NEAR, _FAR = 1.2, 4.0, 10.0

_DENSITY = np.log(265 / (np.arange(256, dtype=np.float32) + 10))

ClassMaps = Callable[[NDArray[np.uint8]], NDArray[np.float32]]


def appearance_of(outlines: Outlines, view: ScaledSlide, class_maps: ClassMaps) -> tuple[NDArray, NDArray]:
    """For one or more outlines in slide pixels: the means of a picture's class maps inside each, and its looks."""
    outlines = outlines.transformed(1 / view.downsample, 0, 0)
    corners, patch_of = np.unique(outlines.centres() // _PATCH * _PATCH, axis=0, return_inverse=True)
    logits, looks = [], []
    for index, (x, y) in enumerate(corners.astype(int).tolist()):
        cells = outlines.take(np.flatnonzero(patch_of == index))
        bounds = cells.bounds()
        around = Box.around(*bounds[:, :2].min(0), *bounds[:, 2:].max(0)).padded(_MARGIN)
        window = aligned(around.intersection(Box(x, y, _PATCH, _PATCH).padded(_LARGEST_REACH)))
        picture = _mirrored_past_the_edge(view, window)
        means = _Means(paint_labels(cells, window), len(cells))
        logits.append(means.of(np.moveaxis(class_maps(picture), 0, -1)))
        looks.append(np.column_stack([*_colour_and_texture(picture, means), *_shape(cells, means)]))
    order = np.argsort(np.argsort(patch_of, kind="stable"))
    return np.concatenate(logits)[order], np.concatenate(looks).astype(np.float32)[order]


class _Means:
    def __init__(self, labels: NDArray[np.int32], count: int) -> None:
        self.rows, self.columns = np.nonzero(labels)
        self._owners = labels[self.rows, self.columns] - 1
        self._areas = np.bincount(self._owners, minlength=count).clip(1)

    def of(self, planes: NDArray) -> NDArray:
        """(cells, planes) from (H, W, planes)."""
        return np.column_stack([self.of_pixels(values) for values in planes[self.rows, self.columns].T])

    def of_pixels(self, values: NDArray) -> NDArray:
        return np.bincount(self._owners, values, len(self._areas)) / self._areas


def _mirrored_past_the_edge(view: ScaledSlide, window: Box) -> NDArray[np.uint8]:
    seen = window.intersection(view.box)
    if not seen.area:
        return view.read(window)[0]
    beyond = (seen.y - window.y, window.bottom - seen.bottom), (seen.x - window.x, window.right - seen.right)
    return np.pad(view.read(seen)[0], (*beyond, (0, 0)), "symmetric")


def _colour_and_texture(picture: NDArray[np.uint8], means: _Means) -> list[NDArray]:
    density = _DENSITY[picture]
    smooth, near, far = (cv2.GaussianBlur(density, (0, 0), sigma) for sigma in (_GRAIN, _NEAR, _FAR))
    colour = means.of(density)
    spread = np.sqrt(np.maximum(means.of(density**2) - colour**2, 0))
    grain = means.of(np.abs(density - smooth)).sum(1)
    darkness = colour.sum(1, keepdims=True) + 0.1
    surroundings = [means.of(blurred) - colour for blurred in (near, far)]
    return [colour, colour / darkness, spread, grain, grain / darkness[:, 0], *surroundings]


def _shape(cells: Outlines, means: _Means) -> list[NDArray]:
    """Size, fullness and elongation, from moments: a perimeter or a hull would tell a painted outline from a smooth."""
    x, y, mean = means.columns.astype(float), means.rows.astype(float), means.of_pixels
    across, down, skew = (mean(a * b) - mean(a) * mean(b) for a, b in ((x, x), (y, y), (x, y)))
    areas = cells.areas().clip(1)
    fullness = areas / (4 * np.pi * np.sqrt((across * down - skew**2).clip(0)) + 1)  # about 1 for an ellipse
    return [
        np.log(areas),
        np.sqrt(areas) / 10,
        fullness.clip(max=1),
        np.hypot(across - down, 2 * skew) / (across + down + 1),
    ]
