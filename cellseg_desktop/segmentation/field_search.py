"""Where to count on a smear: thin, well-spread, sharp fields near several marrow particles."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.segmentation.particles import SmearMap, map_smear, optical_density
from cellseg_desktop.slides import Slide

FIELD_UM = 150.0  # a few dozen cells, so that 500 come from around several particles
_REACH = 8  # fields from a particle; beyond, the marrow thins out into blood
_ZONES = 3  # along each side, for a smear without particles
_WANTED, _MOST_LOOKS = 48, 200
_LOOK_UM_PER_PX = 0.5
_CLUMP_UM = 28.0  # no single cell of the differential has so wide a nucleus
_LEAST_GLASS, _MOST_NUCLEI, _MOST_CLUMPED, _LEAST_NUCLEI = 0.1, 0.5, 0.05, 0.002  # shares of a field
_LEAST_SHARPNESS = 0.22  # in focus is 0.3 or more, and a blur of 0.6 µm gives 0.17
_OF_THE_SHARPEST, _OF_THE_RICHEST = 0.8, 0.3


class Search(NamedTuple):
    fields: list[Box]  # in the order to count them, which goes from one particle to the next
    particles: int


class _Look(NamedTuple):
    box: Box
    nuclei: float
    sharpness: float


def find_fields(slide: Slide, um_per_px: float, allowed: BaseGeometry, used: Sequence[BaseGeometry] = ()) -> Search:
    """Fields within `allowed` that overlap none that was `used` before."""
    side = round(FIELD_UM / um_per_px)
    if side > min(slide.width, slide.height):
        return Search([], 0)
    smear, taken = map_smear(slide, um_per_px, side), shapely.union_all(used)
    boxes = (box for box in _in_turn(smear) if allowed.contains(as_shape(box)))
    # Those that were used are judged too, so that asking for more does not lower the standard.
    looks = (_look_at(slide, box, um_per_px, smear.light) for box in islice(boxes, _MOST_LOOKS + 4 * len(used)))
    thin = list(islice(filter(None, looks), _WANTED + len(used)))
    if not thin:
        return Search([], smear.particles)
    rich, sharp = np.percentile([(look.nuclei, look.sharpness) for look in thin], 75, axis=0)
    good = (
        look for look in thin if look.nuclei >= _OF_THE_RICHEST * rich and look.sharpness >= _OF_THE_SHARPEST * sharp
    )
    return Search([look.box for look in good if not (as_shape(look.box) & taken).area], smear.particles)


def _in_turn(smear: SmearMap) -> Iterator[Box]:
    """The best square of each particle, then the second best, and so on. Without particles, of each zone."""
    near = np.flatnonzero(smear.distance <= _REACH)
    if not len(near):
        return
    corners, richness = smear.corners[near], smear.richness[near]
    zones = (corners - corners.min(axis=0)) * _ZONES // (np.ptp(corners, axis=0) + 1) @ (1, _ZONES)
    groups = smear.particle[near] if smear.particles else zones
    # Past the usual richness, more nuclei mean a thicker smear and not a better one.
    merit = np.minimum(richness, np.percentile(richness, 60)) / (1 + smear.distance[near] / _REACH)
    order = np.lexsort((np.random.default_rng(0).random(len(near)), -merit, groups))
    turns = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    for index in near[order[np.argsort(turns, kind="stable")]]:
        yield smear.box(index)


def _look_at(slide: Slide, box: Box, um_per_px: float, light: NDArray) -> _Look | None:
    """None for a field that is thick, empty, out of focus or damaged."""
    downsample = max(1.0, _LOOK_UM_PER_PX / um_per_px)
    picture, damaged = slide.read_marked(box.scaled(1 / downsample), downsample)
    # Plasma tints the ground between the cells, so that is the white here.
    ground = np.percentile(picture[::4, ::4], 98, axis=(0, 1))
    if damaged or ground[1] < light[1] / 2:
        return None
    red, green, blue = cv2.split(optical_density(picture, ground))
    nuclei = (green > 0.6) & (red > 0.3) & (green - blue > 0.2)
    clump = np.ones((max(1, round(_CLUMP_UM / downsample / um_per_px)),) * 2, np.uint8)
    clumped = cv2.morphologyEx(nuclei.view(np.uint8), cv2.MORPH_OPEN, clump, borderValue=(0,))
    is_thin = (green < 0.15).mean() >= _LEAST_GLASS and clumped.mean() <= _MOST_CLUMPED
    if not (is_thin and _LEAST_NUCLEI <= nuclei.mean() <= _MOST_NUCLEI):
        return None
    sharpness = _sharpness(picture[..., 1].astype(np.float32))
    return _Look(box, float(nuclei.mean()), sharpness) if sharpness >= _LEAST_SHARPNESS else None


def _sharpness(green: NDArray[np.float32]) -> float:
    """Fine detail against coarse, which does not depend on the stain, in the worst quarter that shows anything."""
    fine, coarse = (
        cv2.resize((green - cv2.GaussianBlur(green, (0, 0), sigma)) ** 2, (2, 2), interpolation=cv2.INTER_AREA)
        for sigma in (1, 4)
    )
    shows = coarse >= coarse.max() / 10
    return float(np.sqrt(fine[shows] / np.maximum(coarse[shows], 1e-6)).min())
