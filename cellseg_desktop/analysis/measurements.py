"""Size, shape and colour of cells. A value that a cell does not have, such as a point's area, is NaN."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.masks import paint_labels
from cellseg_desktop.review import CellColumns, Cells
from cellseg_desktop.review.grid import grouped, keys_at
from cellseg_desktop.slides.pixel_size import PixelSize

if TYPE_CHECKING:
    from cellseg_desktop.slides import Slide

_EDGE_MARGIN = 1  # A smooth outline of a cut cell stops up to a pixel short of the edge.
_LONGEST_READ = 2048


@dataclass(frozen=True, eq=False)
class Measurements:
    unit: str  # of lengths: "µm", or "px" when there is no pixel size
    area: NDArray
    diameter: NDArray  # of the circle with the same area
    roundness: NDArray  # the short axis over the long one, of the ellipse with the same moments
    nucleus_area: NDArray
    nucleus_ratio: NDArray  # the nucleus's area over the cell's


def measure(cells: Cells, pixel_size: PixelSize | None) -> Measurements:
    scale = pixel_size.um_per_px**2 if pixel_size else 1
    area, nucleus_area = (
        np.where(areas > 0, areas, np.nan) * scale for areas in (cells.areas.astype(float), cells.nuclei.areas())
    )
    diameter = 2 * np.sqrt(area / np.pi)
    return Measurements(
        "µm" if pixel_size else "px", area, diameter, _roundness(cells), nucleus_area, nucleus_area / area
    )


def touches_edge(cells: CellColumns, picture: Box) -> NDArray[np.bool_]:
    """Which outlines the edge of the picture cuts. It cuts no tallied point."""
    left, top, right, bottom = cells.bounds.T
    gap = np.minimum.reduce([left - picture.x, top - picture.y, picture.right - right, picture.bottom - bottom])
    return (gap < _EDGE_MARGIN) & (cells.areas > 0)


def mean_colours(cells: Cells, slide: "Slide") -> NDArray:
    """Red, green and blue, from 0 to 255, over each cell's pixels. Neighbouring cells share one read of the slide."""
    colours = np.full((len(cells), 3), np.nan)
    for rows in grouped(keys_at(cells.centres)).values():
        some = cells.take(rows)
        box = some.box.intersection(slide.box)
        if not box.area:
            continue
        downsample = max(1, max(box.width, box.height) / _LONGEST_READ)
        picture = slide.read(box, downsample)
        # Where outlines overlap, the smaller is painted last, so that it keeps its pixels.
        order = np.argsort(-some.areas)
        labels = paint_labels(some.outlines.take(order), box, downsample)
        height, width = np.minimum(labels.shape, picture.shape[:2])
        owners, pixels = labels[:height, :width].ravel(), picture[:height, :width].reshape(-1, 3)
        sizes, *sums = (np.bincount(owners, weights, len(some) + 1)[1:] for weights in (None, *pixels.T))
        colours[rows[order]] = np.column_stack(sums) / np.where(sizes > 0, sizes, np.nan)[:, None]
    return colours


def _roundness(cells: Cells) -> NDArray:
    """From moments, not the perimeter, so that a staircase from a mask measures the same as a smooth outline."""
    outlines = cells.outlines
    owners, following = outlines.point_owners(), outlines.following()
    x, y = (outlines.points.astype(np.float64) - cells.centres[owners]).T
    next_x, next_y = x[following], y[following]
    cross = x * next_y - next_x * y
    xx, yy, xy = (
        np.bincount(owners, terms * cross, len(cells))
        for terms in (
            x * x + x * next_x + next_x * next_x,
            y * y + y * next_y + next_y * next_y,
            x * y + next_x * next_y + (x * next_y + next_x * y) / 2,
        )
    )
    spread = np.hypot(xx - yy, 2 * xy)
    return np.sqrt(np.maximum(xx + yy - spread, 0) / np.where(cells.areas > 0, xx + yy + spread, np.nan))
