"""The working scale for pictures with no pixel size, judged from their cells."""

from collections.abc import Sequence

import numpy as np

from cellseg_desktop.segmentation.method import Method
from cellseg_desktop.segmentation.model_folder import Card
from cellseg_desktop.segmentation.scaled import ScaledSlide
from cellseg_desktop.segmentation.spots import TYPICAL_UM_PER_PX, patch_around, spots_with_cells
from cellseg_desktop.slides import Slide

_PATCHES = 6


def estimate_downsample(method: Method, card: Card, slides: Sequence[Slide]) -> float | None:
    """Slide pixels to one working pixel, for all these slides together; None if they show no cells."""
    spots = [(slide, spot) for slide in slides for spot in spots_with_cells(slide, -(-_PATCHES // len(slides)))]
    best = (0.0, None)
    for octave in range(-2, 3):
        downsample = card.um_per_px / TYPICAL_UM_PER_PX * 2**octave
        views = [(ScaledSlide(slide, downsample), spot) for slide, spot in spots]
        found = [method.outline(view.read(patch_around(spot, 128, view))[0]) for view, spot in views]
        areas = np.concatenate([[], *(cells.outlines.areas() for cells in found)])
        if areas.sum() > best[0]:
            best = areas.sum(), float(downsample * 2 * np.sqrt(np.median(areas) / np.pi) / card.cell_diameter_px)
    return best[1]
