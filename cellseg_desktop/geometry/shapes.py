"""Points in shapes, and shapes of boxes."""

from collections.abc import Iterable
from copy import copy

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.box import Box

# Moves a point off an edge, so that of two shapes that share the edge exactly one holds it.
_NUDGE = np.array([2e-6, 1.3e-6])


def as_shape(area: Box | BaseGeometry) -> BaseGeometry:
    if isinstance(area, Box):
        return shapely.box(*area.bounds) if area.area else shapely.Polygon()
    return area


def holds(shape: BaseGeometry, points: NDArray) -> NDArray[np.bool_]:
    """Which (x, y) points lie in the shape. As with a box, the top and left edges belong to it."""
    nudged, (left, top, right, bottom) = points + _NUDGE, shape.bounds
    if shape.area == (right - left) * (bottom - top):  # Most are tiles and whole pictures.
        x, y = nudged[..., 0], nudged[..., 1]
        return np.asarray((x >= left) & (x <= right) & (y >= top) & (y <= bottom))
    # The test builds an index inside the shape, which threads cannot share.
    return shapely.intersects_xy(copy(shape), nudged)


def ellipse(left: float, top: float, right: float, bottom: float) -> shapely.Polygon:
    """The ellipse within these bounds, with enough sides that its area is right to 0.01%."""
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    x, y = (1 + np.cos(angles)) / 2, (1 + np.sin(angles)) / 2
    return shapely.Polygon(np.column_stack([left + x * (right - left), top + y * (bottom - top)]))


def union_of_boxes(boxes: Iterable[Box]) -> BaseGeometry:
    return shapely.union_all([shapely.Polygon(), *map(as_shape, boxes)])
