"""The working scale for pictures with no pixel size, judged from their cells.

The model looks at a few patches at each of several magnifications. Where it is sure of many cells of about the size
that it knows, the magnification is nearly right, and the size of those cells gives the rest.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.segmentation.method import Method
from cellseg_desktop.segmentation.model_folder import Card
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.spots import TYPICAL_UM_PER_PX, patch_around, spots_with_cells
from cellseg_desktop.slides import Slide

_OCTAVES = (-2, -1, 0, 1, 2)  # tried, around a 40x objective: from 1 to 0.06 µm/px
_MAX_STEP = 0.6  # octaves from a trial: specks and blots must not lead far from what was tried
_PATCHES = 6
_PATCH_CELLS = 9  # a patch's side, in cell diameters
_SIZE_OCTAVES = 0.5  # how far from the usual size a cell's say fades
_PRIOR_OCTAVES = 2.5
_CONFIDENCE_POWER = 8

Spot = tuple[Slide, tuple[float, float]]


class _Trial(NamedTuple):
    downsample: float
    sizes: NDArray  # of each cell, in octaves above the model's usual diameter
    evidence: NDArray  # each cell's share of the pixels seen, less for doubt

    @property
    def support(self) -> float:
        return float(self.evidence @ _bell(self.sizes / _SIZE_OCTAVES))

    @property
    def implied_downsample(self) -> float:
        return float(self.downsample * 2 ** np.clip(np.median(self.sizes), -_MAX_STEP, _MAX_STEP))


def estimate_downsample(method: Method, card: Card, slides: Sequence[Slide]) -> float | None:
    """Slide pixels to one working pixel, for all these slides together; None if they show no cells."""
    spots = [(slide, spot) for slide in slides for spot in spots_with_cells(slide, ceil(_PATCHES / len(slides)))]
    if not spots:
        return None
    typical = card.um_per_px / TYPICAL_UM_PER_PX
    trials = [_try(method, card, spots, typical * 2**octave) for octave in _OCTAVES]
    best = trials[np.argmax([trial.support for trial in trials] * _bell(np.divide(_OCTAVES, _PRIOR_OCTAVES)))]
    if not len(best.sizes):
        return None
    closer = _try(method, card, spots, best.implied_downsample)
    return (closer if len(closer.sizes) else best).implied_downsample


def _try(method: Method, card: Card, spots: Sequence[Spot], downsample: float) -> _Trial:
    areas, confidences, pixels = [], [], 0
    for slide, spot in spots:
        view = ScaledSlide(slide, downsample)
        patch = patch_around(spot, round(_PATCH_CELLS * card.cell_diameter_px), view)
        cells = method.outline(view.read(patch)[0])
        areas.append(cells.outlines.areas())
        confidences.append(cells.confidence)
        pixels += patch.area
    area, confidence = np.concatenate(areas), np.concatenate(confidences)
    sizes = np.log2(2 * np.sqrt(area / np.pi) / card.cell_diameter_px)
    return _Trial(downsample, sizes, area * confidence**_CONFIDENCE_POWER / pixels)


def _bell(deviations: NDArray) -> NDArray:
    return np.exp(-0.5 * deviations**2)
