"""Whether two findings are the same cell."""

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.review.cells import Cells

_SAME_CELL_OVERLAP = 0.5  # of the smaller one
_POINT_RADIUS = 3  # pixels by which a tallied point may miss its cell


def same_cells(first: Cells, second: Cells) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Indices of the pairs in which one holds the other's centre, or half of the smaller lies in the larger."""
    if not (first and second):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    boxes = [shapely.box(*(cells.bounds + np.array([-1, -1, 1, 1]) * _POINT_RADIUS).T) for cells in (first, second)]
    left, right = shapely.STRtree(boxes[1]).query(boxes[0])
    a, b = _shapes(first, left), _shapes(second, right)
    same = shapely.intersects_xy(a, second.centres[right]) | shapely.intersects_xy(b, first.centres[left])
    unclear = np.flatnonzero(~same & shapely.intersects(a, b))
    a, b = (shapely.make_valid(shapes[unclear], method="structure") for shapes in (a, b))
    shared = shapely.area(shapely.intersection(a, b))
    same[unclear] = shared > _SAME_CELL_OVERLAP * np.minimum(shapely.area(a), shapely.area(b))
    return left[same], right[same]


def _shapes(cells: Cells, which: NDArray[np.intp]) -> NDArray[np.object_]:
    distinct, repeats = np.unique(which, return_inverse=True)
    some = cells.take(distinct)
    shapes, points = some.outlines.shapes(), ~some.outlines.has_rings()
    shapes[points] = shapely.buffer(shapely.points(some.centres[points]), _POINT_RADIUS, quad_segs=3)
    return shapes[repeats]
