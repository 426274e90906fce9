"""What the classifier sees of a cell: the cell alone, white-balanced, on clear glass.

Its surroundings would tell which lab it came from, and in the public data the lab nearly gives the class away.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.masks import paint_labels

CROP_PX = 112
CROP_ZOOM = 2  # crop pixels to one pixel of the outline network
GLASS_LEVEL = 240  # clear glass after the white balance
_GLASS_PERCENTILE = 96
_WHITE = np.full(3, 255, np.uint8)
_DARKEST_GLASS = 90  # anything darker is a crowd of cells with no glass between them
_RIM_PX, _FADE_PX = 1.5, 2.5  # kept around the outline, which may be slightly off


def crop_boxes(outlines: Outlines) -> list[Box]:
    """The crop of each outline, both in crop pixels."""
    bounds = outlines.bounds()
    corners = np.round((bounds[:, :2] + bounds[:, 2:] - CROP_PX) / 2).astype(int)
    return [Box(x, y, CROP_PX, CROP_PX) for x, y in corners.tolist()]


def mask_in(box: Box, outlines: Outlines, index: int) -> NDArray[np.bool_]:
    """The pixels of `box` that are inside one of the outlines."""
    return paint_labels(outlines.take(np.array([index])), box) > 0


def isolate_cell(pixels: NDArray[np.uint8], inside: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """The classifier's input, from a crop and the mask of its cell."""
    balanced = np.minimum(pixels * (GLASS_LEVEL / _glass_colour(pixels)), 255)
    distance = cv2.distanceTransform((~inside).astype(np.uint8), cv2.DIST_L2, 3)
    faded = np.clip((distance - _RIM_PX) / _FADE_PX, 0, 1)[..., None]
    return np.rint(balanced + faded * (GLASS_LEVEL - balanced)).astype(np.uint8)


def _glass_colour(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The colour of the brightest pixels, leaving out the padding beyond a picture's edge and the blur beside it."""
    padding = cv2.inRange(pixels, _WHITE, _WHITE) > 0
    rows, columns = (np.convolve(padding.all(axis), np.ones(5), "same") == 0 for axis in (1, 0))
    seen = pixels[rows][:, columns] if rows.any() and columns.any() else pixels
    glass = np.percentile(seen[::2, ::2], _GLASS_PERCENTILE, axis=(0, 1))
    return np.maximum(glass, _DARKEST_GLASS).astype(np.float32)
