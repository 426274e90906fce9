"""A first mask of a marrow section, by rules that no labels have checked. A person corrects it.

Fat is clear and wider than a cell. Bone is stained, smooth and wider than a megakaryocyte. The rest is haemopoietic.
"""

from collections.abc import Iterator
from math import log2

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.masks import outlines_of_labels
from cellseg_desktop.geometry.mend import mended, polygons_in
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.tiling import shared
from cellseg_desktop.segmentation.tissue import find_tissue, light_colour
from cellseg_desktop.slides import Slide

Mask = NDArray[np.uint8]
_UM_PER_PX = 1.8  # a nucleus is still a few pixels wide
_BLOCK, _MARGIN = 512, 64
_CLEAR = 0.8  # share of the light that fat lets through, in every channel
_SMOOTH = 0.16  # the most by which neighbouring pixels of bone differ, as a share of the brighter
_MOSTLY = 0.7
_FAT_UM, _MEMBRANE_UM = 16.0, 5.0
_BONE_UM, _LACUNA_UM, _RIM_UM = 36.0, 20.0, 9.0
_CUT_FAT_UM2 = 30_000  # a clear patch at the picture's edge that is smaller than this is fat, not glass


def marrow_pieces(slide: Slide, um_per_px: float) -> Iterator[tuple[BaseGeometry, BaseGeometry, BaseGeometry]]:
    """Haemopoietic tissue, fat and bone, in slide pixels, for one square of the tissue after another."""
    view = ScaledSlide(slide, 2 ** max(0, round(log2(_UM_PER_PX / um_per_px))))
    tissue, light = _with_cut_fat(slide, um_per_px), light_colour(slide.thumbnail(1024))
    for square in slide.box.grid(round(_BLOCK * view.downsample)):
        if (inside := shared(tissue, as_shape(square))).is_empty:
            continue
        window = square.scaled(1 / view.downsample).padded(_MARGIN).intersection(view.box)
        picture, damaged = view.read(window)
        inside = mended(inside - shapely.union_all([as_shape(box) for box in damaged]))
        fat, bone = (
            mended(_shape_of(mask, window, view.downsample) & inside)
            for mask in _fat_and_bone(picture, light, um_per_px * view.downsample)
        )
        bone = mended(bone - fat)
        yield mended(inside - fat - bone), fat, bone


def _with_cut_fat(slide: Slide, um_per_px: float) -> BaseGeometry:
    whole = as_shape(slide.box)
    tissue = find_tissue(slide, um_per_px)
    glass = [piece for piece in polygons_in(whole - tissue) if piece.area * um_per_px**2 > _CUT_FAT_UM2]
    return tissue if tissue.is_empty else whole - shapely.MultiPolygon(glass)


def _fat_and_bone(picture: NDArray[np.uint8], light: NDArray, um_per_px: float) -> tuple[Mask, Mask]:
    def shaped(mask: NDArray, operation: int, across_um: float) -> Mask:
        side = 2 * round(across_um / um_per_px / 2 - 0.25) + 1
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
        return np.asarray(cv2.morphologyEx(mask.view(np.uint8), operation, disc), np.uint8)

    clear = cv2.inRange(picture, _CLEAR * light, np.full(3, 255.0)) > 0
    fat = shaped(shaped(clear, cv2.MORPH_OPEN, _FAT_UM), cv2.MORPH_CLOSE, _MEMBRANE_UM)

    grey, neighbours = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.ones((3, 3), np.uint8)
    smooth = (cv2.erode(grey, neighbours) > (1 - _SMOOTH) * cv2.dilate(grey, neighbours)) & ~clear
    mostly = cv2.GaussianBlur(smooth.astype(np.float32), (0, 0), _LACUNA_UM / 3 / um_per_px) > _MOSTLY
    core = shaped(shaped(mostly, cv2.MORPH_CLOSE, _LACUNA_UM), cv2.MORPH_OPEN, _BONE_UM - _RIM_UM)
    # The edge of bone is itself a contrast, so the smooth part stops short of it.
    return fat, shaped(core, cv2.MORPH_DILATE, _RIM_UM + 2 * um_per_px)


def _shape_of(mask: Mask, window: Box, downsample: float) -> BaseGeometry:
    """It runs on past the picture's edge, so that simplifying cuts no corner there."""
    if not mask.any():
        return shapely.Polygon()
    pad = 3
    (steps,) = outlines_of_labels(np.pad(mask, pad, "edge"))[1].shapes()
    corner = np.array([window.x, window.y]) - pad
    return mended(shapely.transform(steps.simplify(0.9), lambda points: (points + corner) * downsample))
