"""Where the tissue is, from a small picture of the slide.

Glass is smooth and has the colour of the light, however dim or uneven that is. Anything else is tissue, and so are
the gaps in it that are small enough to be fat, vessels or the space between the cells of a smear.
"""

from collections import defaultdict
from math import ceil, log2

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.tiling import shared
from cellseg_desktop.slides import Slide

_UM_PER_PX = 4.0  # a lone small nucleus still darkens a pixel
_MAX_PIXELS = 16_000_000
_BLOCK = 1024
_SPECK_UM = 50.0  # what is darker than its surroundings and narrower than this is texture
_MIN_DARKNESS = 10  # grey levels
_MIN_TINT = 0.04  # share of a channel's light that a stain takes, beyond what it takes of another
_PINK_LIGHT = 0.015  # share of green that the brightest part of a slide may lack and still be glass
_BLACK = 40  # darker pixels have no reliable colour
_CELL_GAP_UM = 50.0
_FAT_GAP_UM = 160.0
_DUST_UM = 70.0  # the side of a square as large as a piece that is too small to hold fat
_SOLID = 0.97  # a picture with more tissue than this has only gaps that its edge has cut open
_HOLE_MM2 = 0.5


def find_tissue(slide: Slide, um_per_px: float) -> BaseGeometry:
    """The tissue, in slide pixels. `um_per_px` only sets the sizes of specks and gaps, so a rough one will do."""
    picture, downsample, damaged = overview(slide, um_per_px)
    mask_um = um_per_px * downsample
    mask = stained(picture, mask_um)
    for box in damaged:  # not known to be glass: the count will find out, and record it
        mask[box.scaled(1 / downsample).slices_in(Box(0, 0, 0, 0))] = 1
    if not mask.any():
        return shapely.Polygon()
    mask = _with_fat(_closed(mask, _CELL_GAP_UM / 2 / mask_um), mask_um)
    if cv2.countNonZero(mask) > _SOLID * mask.size:
        return as_shape(slide.box)
    tissue = _shape_of(mask, _HOLE_MM2 * 1e6 / mask_um**2)
    scaled = shapely.transform(tissue, lambda points: points * downsample)
    return shared(scaled, as_shape(slide.box))


def overview(slide: Slide, um_per_px: float) -> tuple[NDArray[np.uint8], float, list[Box]]:
    """A small picture of the whole slide, its downsample, and where the file is damaged."""
    octaves = max(round(log2(_UM_PER_PX / um_per_px)), ceil(log2(slide.box.area / _MAX_PIXELS) / 2), 1)
    view = ScaledSlide(slide, min(2**octaves, slide.width, slide.height))
    picture, damaged = np.empty((view.box.height, view.box.width, 3), np.uint8), []
    for square in view.box.grid(_BLOCK):
        block = square.intersection(view.box)
        picture[block.slices_in(view.box)], more = view.read(block)
        damaged += more
    return picture, view.downsample, damaged


def stained(picture: NDArray[np.uint8], um_per_px: float) -> NDArray[np.uint8]:
    """1 where a small picture shows texture, or a colour other than the light's."""
    red, green, blue = cv2.split(picture)
    reach = max(2, round(_SPECK_UM / 2 / um_per_px))
    # Repeating the border keeps light that fades towards it from looking like a dark speck.
    padded = cv2.copyMakeBorder(cv2.min(red, green), reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    darkness = cv2.morphologyEx(padded, cv2.MORPH_BLACKHAT, np.ones((2 * reach + 1,) * 2, np.uint8))
    textured = darkness[reach:-reach, reach:-reach] >= _MIN_DARKNESS

    light = light_colour(picture)
    red, green, blue = (
        cv2.convertScaleAbs(channel, alpha=light.min() / level)
        for channel, level in zip((red, green, blue), light, strict=True)
    )
    most, least = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    tinted = (most - least > cv2.convertScaleAbs(most, alpha=_MIN_TINT, beta=2)) & (most > _BLACK)
    return (textured | tinted).view(np.uint8)


def light_colour(picture: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The RGB of bare glass: the colour of the brightest pixels, or grey where even those are stained."""
    step = max(1, max(picture.shape) // 256)
    pixels = picture[::step, ::step].reshape(-1, 3)
    # Pure white is what a scanner leaves where it did not scan, unless there is nothing else that is bright.
    scanned = pixels[pixels.min(axis=1) < 255]
    if len(scanned) and _is_glass(light := _brightest(scanned)) and light.min() > 200:
        return light
    light = _brightest(pixels)
    return light if _is_glass(light) else np.full(3, light.max())


def _brightest(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    green = pixels[:, 1]
    colour: NDArray[np.float64] = pixels[green >= np.sort(green)[len(green) * 95 // 100]].mean(axis=0)
    return np.maximum(colour, 1)


def _is_glass(colour: NDArray[np.float64]) -> bool:
    """Lamps run from yellow to blue. Eosin and haematoxylin take green, which no lamp lacks."""
    return bool(colour[1] > (1 - _PINK_LIGHT) * (colour[0] + colour[2]) / 2 and colour.min() > 0.7 * colour.max())


def _with_fat(mask: NDArray[np.uint8], um_per_px: float) -> NDArray[np.uint8]:
    """Wide gaps filled, but none that only dust or the picture's edge encloses."""
    _, pieces, sizes, _ = cv2.connectedComponentsWithStats(mask)
    is_large = sizes[:, cv2.CC_STAT_AREA] * um_per_px**2 > _DUST_UM**2
    is_large[0] = False
    radius = ceil(_FAT_GAP_UM / 2 / um_per_px)
    pad = radius + 2
    return (
        mask | _closed(np.pad(is_large.view(np.uint8)[np.asarray(pieces, np.int32)], pad), radius)[pad:-pad, pad:-pad]
    )


def _closed(mask: NDArray[np.uint8], radius: float) -> NDArray[np.uint8]:
    """The mask, and everything that a disc rolling over the glass cannot reach."""
    centres = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5) > radius
    if not centres.any():
        return np.ones_like(mask)
    return mask | (cv2.distanceTransform((~centres).view(np.uint8), cv2.DIST_L2, 5) > radius)


def _shape_of(mask: NDArray[np.uint8], largest_filled_hole: float) -> BaseGeometry:
    """The mask grown by half a pixel, and by more past the picture's edge."""
    pad = 2
    grown = cv2.dilate(np.pad(mask, pad, "edge"), np.ones((3, 3), np.uint8))
    contours, hierarchy = cv2.findContours(grown, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shells, holes = {}, defaultdict(list)
    for index, (contour, (*_, parent)) in enumerate(zip(contours, hierarchy[0], strict=True)):
        ring = contour[:, 0] + 0.5 - pad
        if parent < 0:
            shells[index] = ring
        elif cv2.contourArea(contour) > largest_filled_hole:
            holes[parent].append(ring)
    pieces = shapely.MultiPolygon([(ring, holes[index]) for index, ring in shells.items()])
    return pieces if pieces.is_valid else shapely.make_valid(pieces, method="structure", keep_collapsed=False)
