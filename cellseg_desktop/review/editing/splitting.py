"""Splitting cells along a line, and merging them."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.review import Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import HAIR, Point, bridged, line_through, shapes_of, united
from cellseg_desktop.review.editing.placing import Refusal, outlines_meeting, place_cell, with_shapes

_SMALLEST_PART = 0.08  # of the cell: a line that only grazes a neighbour does not split it
_SHORTFALL = 0.25  # of the cell's width, by which a line may stop short of the outline
_MERGED_GAP = 0.4  # of the smallest cell's width


def split_by_line(review: ReviewView, path: Sequence[Point]) -> Edit:
    """Split every visible cell that the line runs across."""
    line = line_through(path)
    cells = outlines_meeting(review, line)
    parts = [_cut(shape, path) for shape in shapes_of(cells.outlines)] if line.length else []
    divided = [index for index, some in enumerate(parts) if len(some) > 1]
    if not divided:
        raise Refusal("Draw the line right across a cell, or click once in each part.")
    added = Cells.concatenate([inheriting(cells.take([index]), parts[index]) for index in divided])
    return Edit("Split cell" if len(divided) == 1 else "Split cells", removed=cells.take(divided), added=added)


def merge_cells(review: ReviewView, cells: Cells) -> Edit:
    """One cell in place of several, with the class of the largest. Narrow gaps between them are filled."""
    outlined = cells.take(cells.outlines.has_rings())
    if not outlined:
        raise Refusal("Points have no outlines to merge. Delete those that are too many.")
    shape = bridged(shapes_of(outlined.outlines), _MERGED_GAP * float(np.sqrt(outlined.areas.min())))
    return place_cell(review, "Merge cells", cells, inheriting(outlined, [shape]), shape, paint_over=False)


def inheriting(cells: Cells, parts: Sequence[BaseGeometry]) -> Cells:
    """New shapes for some cells. Each has the class of the cell that it shares most with, and the nuclei within it."""
    shapes = np.array(sorted(parts, key=shapely.area, reverse=True), object)
    shared = shapely.area(shapely.intersection(shapes[:, None], shapes_of(cells.outlines)))
    nuclei = bridged(shapes_of(cells.nuclei), HAIR)
    return with_shapes(cells.take(shared.argmax(axis=1)), shapes, [nuclei] * len(shapes))


def pieces_between(shape: BaseGeometry, cuts: BaseGeometry) -> NDArray[np.object_]:
    faces = np.array(polygons_in(shapely.polygonize([shapely.union_all([shape.boundary, cuts])])), object)
    return faces[shapely.contains(shape, shapely.point_on_surface(faces))]


def gathered(pieces: NDArray[np.object_], is_part: NDArray) -> list[BaseGeometry]:
    """The pieces that are parts, each joined by the other pieces that lie nearest to it."""
    if not is_part.any():
        return [united(pieces)]
    nearest = shapely.distance(pieces[:, None], pieces[is_part]).argmin(axis=1)
    nearest[is_part] = np.arange(is_part.sum())
    return [united(pieces[nearest == number]) for number in range(is_part.sum())]


def _cut(shape: BaseGeometry, path: Sequence[Point]) -> list[BaseGeometry]:
    line = shapely.LineString([*_way_out(shape, path[0]), *path, *_way_out(shape, path[-1])])
    pieces = pieces_between(shape, line)
    is_cut = shapely.dwithin(pieces, line, HAIR)
    if len(pieces) > len(polygons_in(shape)):
        return gathered(pieces, is_cut & (shapely.area(pieces) >= _SMALLEST_PART * shape.area))
    return [shape]


def _way_out(shape: BaseGeometry, end: Point) -> list[Point]:
    """A point just outside the outline, if the line ends a little short of it."""
    way = shapely.shortest_line(shapely.Point(end), shape.boundary)
    if not shapely.contains_xy(shape, *end) or not 0 < way.length <= _SHORTFALL * np.sqrt(shape.area):
        return []
    inside, edge = shapely.get_coordinates(way)
    return [tuple(edge + (edge - inside) / way.length * HAIR)]
