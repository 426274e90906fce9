"""Which cells a shape or a description picks out. Cells of hidden classes are never picked."""

from dataclasses import dataclass
from math import inf

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.review import CellColumns, ReviewView
from cellseg_desktop.review.editing.placing import visible


@dataclass(frozen=True)
class Wanted:
    """Every condition must hold. Ranges include their ends."""

    class_id: int | None = None
    area: tuple[float, float] = (0, inf)  # square pixels
    confidence: tuple[float, float] = (0, 1)
    unreviewed: bool = False
    within: Box | BaseGeometry | None = None  # by the cell's centre


def cells_wanted(review: ReviewView, wanted: Wanted) -> CellColumns:
    cells = review.columns() if wanted.within is None else review.columns_in(wanted.within)
    chosen = visible(review, cells) & _between(cells.areas, wanted.area) & _between(cells.confidence, wanted.confidence)
    if wanted.class_id is not None:
        chosen &= cells.class_ids == wanted.class_id
    if wanted.unreviewed:
        chosen &= cells.predicted
    return cells.take(chosen)


def ids_wanted(review: ReviewView, wanted: Wanted) -> NDArray[np.int64]:
    return np.sort(cells_wanted(review, wanted).ids)


def _between(values: NDArray[np.float32], limits: tuple[float, float]) -> NDArray[np.bool_]:
    low, high = np.array(limits, np.float32)
    return (values >= low) & (values <= high)
