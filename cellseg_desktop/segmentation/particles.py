"""A map of a smear from its overview: the marrow particles, and how thick and rich in nuclei each square is."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box
from cellseg_desktop.segmentation.tissue import light_colour, overview
from cellseg_desktop.slides import Slide

_STEPS = 6  # map pixels along a square, which averages single cells away
_DARK, _DARKER_THAN_SMEAR = 1.0, 0.6  # optical densities in green that a particle exceeds
_VIOLET = 0.1  # more green than blue is absorbed; a label or the edge of a coverslip is grey
_STAINED = 0.05
_SMALLEST_PARTICLE = 4  # map pixels across
_LONGEST_PARTICLE = 12  # times its width: a pen stroke or a ridge of the smear is longer
_MOST_PARTICLES = 12


class SmearMap(NamedTuple):
    """One entry for each square of a grid that holds nuclei and no part of a particle."""

    corners: NDArray[np.int64]  # (x, y) in slide pixels
    side: int
    richness: NDArray[np.float32]  # how much nuclear stain it holds
    particle: NDArray[np.int64]  # the nearest; all 0 without particles
    distance: NDArray[np.float32]  # to that particle's edge, in squares; all 0 without particles
    particles: int
    light: NDArray[np.float64]  # the colour of bare glass

    def box(self, index: int) -> Box:
        x, y = self.corners[index].tolist()
        return Box(x, y, self.side, self.side)


def optical_density(picture: NDArray, light: NDArray) -> NDArray[np.float32]:
    return np.log((light.astype(np.float32) + 1) / (picture.astype(np.float32) + 1))


def map_smear(slide: Slide, um_per_px: float, side: int) -> SmearMap:
    """For whole squares of `side` slide pixels, of which the slide must hold one."""
    picture, downsample, _ = overview(slide, um_per_px)
    light, columns, rows = light_colour(picture), slide.width // side, slide.height // side
    gridded = picture[: round(rows * side / downsample), : round(columns * side / downsample)]
    small = cv2.resize(gridded, (columns * _STEPS, rows * _STEPS), interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(optical_density(small, light))
    dark = _dark_clumps(green)
    # Ink that is green or blue takes more red than green, which no nucleus does by much.
    particles, count = _particles_among(dark & (green - blue > _VIOLET) & (green > 0.75 * red))
    # Red cells let red through, so they add nothing here.
    richness = _by_square(np.maximum(np.minimum(red, green) - blue, 0))
    rimmed = cv2.dilate(dark.view(np.uint8), np.ones((3, 3), np.uint8))
    row, column = np.nonzero((_by_square(rimmed) == 0) & (_by_square(green) > _STAINED) & (richness > 0))
    distance, nearest = (each[_STEPS // 2 :: _STEPS, _STEPS // 2 :: _STEPS] for each in _nearest(particles))
    corners = np.column_stack([column, row]) * side
    return SmearMap(
        corners, side, richness[row, column], nearest[row, column], distance[row, column] / _STEPS, count, light
    )


def _by_square(values: NDArray) -> NDArray[np.float32]:
    return values.reshape(len(values) // _STEPS, _STEPS, -1, _STEPS).mean(axis=(1, 3), dtype=np.float32)


def _dark_clumps(green: NDArray) -> NDArray[np.bool_]:
    """Closing takes in the fat of a particle, and opening leaves out megakaryocytes and dirt."""
    smear = green[green > _STAINED]
    limit = max(_DARK, np.percentile(smear, 40) + _DARKER_THAN_SMEAR) if len(smear) else _DARK
    mask = cv2.morphologyEx((green > limit).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0


def _particles_among(clumps: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], int]:
    """The largest that have a particle's size and shape, and their number."""
    mask = cv2.morphologyEx(clumps.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
    widths, areas = np.zeros(count), stats[:, cv2.CC_STAT_AREA]
    depths = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    np.maximum.at(widths, np.asarray(labels[mask > 0], np.intp), 2 * depths[mask > 0])
    fitting = np.flatnonzero((widths >= _SMALLEST_PARTICLE) & (areas < _LONGEST_PARTICLE * widths**2))
    largest = fitting[np.argsort(-areas[fitting])[:_MOST_PARTICLES]]
    return np.isin(labels, largest), len(largest)


def _nearest(particles: NDArray[np.bool_]) -> tuple[NDArray, NDArray]:
    if not particles.any():
        return np.zeros(particles.shape, np.float32), np.zeros(particles.shape, np.int64)
    return cv2.distanceTransformWithLabels((~particles).view(np.uint8), cv2.DIST_L2, 5)
