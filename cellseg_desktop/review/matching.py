"""Whether two findings are the same cell."""

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.geometry.overlap import mostly_shared
from cellseg_desktop.review.cells import Cells

_POINT_MISS = 3  # pixels by which a tallied point may lie outside its cell


def same_cells(found: Cells, known: Cells) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Indices of the pairs that are one cell.

    Two outlines are, when both hold the centre of either, or half of the smaller lies in the larger.
    A known point is the found cell nearest to it.
    """
    if not (found and known):
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    near_known = shapely.box(*(known.bounds + np.array([-1, -1, 1, 1]) * _POINT_MISS).T)
    old, new = shapely.STRtree(shapely.box(*found.bounds.T)).query(near_known)
    new_shapes, old_shapes = _shapes(found, new), _shapes(known, old)
    same = _both_hold(new_shapes, old_shapes, known.centres[old]) | _both_hold(
        old_shapes, new_shapes, found.centres[new]
    )
    tallied = ~known.outlines.has_rings()[old]
    unclear = ~same & ~tallied
    unclear[unclear] = shapely.intersects(new_shapes[unclear], old_shapes[unclear])
    same[unclear] = mostly_shared(new_shapes[unclear], old_shapes[unclear])
    same[tallied] = _nearest(old[tallied], shapely.distance(new_shapes[tallied], old_shapes[tallied]))
    return new[same], old[same]


def _both_hold(others: NDArray[np.object_], owners: NDArray[np.object_], centres: NDArray) -> NDArray[np.bool_]:
    """The centre of a band or a ring lies outside it, where a neighbour may well be."""
    held = shapely.intersects_xy(others, centres)
    held[held] = shapely.intersects_xy(owners[held], centres[held])
    return held


def _shapes(cells: Cells, which: NDArray[np.intp]) -> NDArray[np.object_]:
    distinct, repeats = np.unique(which, return_inverse=True)
    return cells.take(distinct).shapes()[repeats]


def _nearest(points: NDArray[np.intp], distances: NDArray) -> NDArray[np.bool_]:
    """Which of these pairs is the closest one of its point, if that is close enough."""
    order = np.argsort(distances)
    nearest = np.zeros(len(points), bool)
    nearest[order[np.unique(points[order], return_index=True)[1]]] = True
    return nearest & (distances <= _POINT_MISS)
