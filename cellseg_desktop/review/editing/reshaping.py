"""Moving a cell, and redrawing part of its outline."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry
from shapely.ops import substring

from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.review import Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import Point, enclosed_by, line_through, shapes_of, united
from cellseg_desktop.review.editing.placing import (
    Manner,
    Refusal,
    check_on_slide,
    outlines_meeting,
    place_cell,
    reshape_cell,
    standing_for,
)

_REDRAW_ADVICE = "Start and end the stroke on the outline of one cell."


def move_cell(review: ReviewView, cell: Cells, x: float, y: float, manner: Manner) -> Edit:
    """Move one cell with its nucleus, or only the nucleus."""
    moved = cell.moved(x, y)
    check_on_slide(review, moved.centres)
    if not cell.outlines.has_rings()[0]:
        return Edit("Move point", removed=cell, added=moved)
    if manner.nucleus:
        return reshape_cell(review, "Move", cell, shapes_of(moved.nuclei)[0], manner)
    old = standing_for(review, cell)
    return place_cell(review, "Move cell", old, moved, shapes_of(moved.outlines)[0], manner.paint_over)


def redraw(review: ReviewView, path: Sequence[Point], manner: Manner, reach: float, preferred: np.ndarray) -> Edit:
    """Make a stroke part of the outline that it leaves and meets again, within `reach`.

    Where that could be either of two cells, it is the one whose id is `preferred`, or else the nearer to its ends.
    """
    line = line_through(path)
    if not isinstance(line, shapely.LineString):
        raise Refusal(_REDRAW_ADVICE)
    cells = outlines_meeting(review, line.buffer(reach))
    shapes = shapes_of(cells.nuclei if manner.nucleus else cells.outlines)
    choices = [
        (cells.ids[index] not in preferred, shapely.distance(ring, _ends(line)).sum(), index, ring, stroke)
        for index, shape in enumerate(shapes)
        for ring in shapely.get_rings(polygons_in(shape) or None)
        if (stroke := _between_meetings(line, ring, reach))
    ]
    if not choices:
        raise Refusal(_REDRAW_ADVICE)
    *_, index, ring, stroke = min(choices, key=lambda choice: choice[:2])
    before, after = shapely.Polygon(ring), _rerouted(ring, stroke)
    gained, lost = after - before, before - after
    if not any(ring.equals(piece.exterior) for piece in polygons_in(shapes[index])):
        gained, lost = lost, gained
    return reshape_cell(review, "Redraw", cells.take([index]), united([shapes[index] - lost, gained]), manner)


def _ends(line: shapely.LineString) -> np.ndarray:
    return shapely.points([line.coords[0], line.coords[-1]])


def _between_meetings(line: shapely.LineString, ring: shapely.LinearRing, reach: float) -> BaseGeometry | None:
    """The line from where it first meets the ring to where it last does. An end within reach counts as meeting."""
    crossings = [line.project(shapely.Point(point)) for point in shapely.get_coordinates(line & ring)]
    for along, end in zip((0, line.length), _ends(line), strict=True):
        if ring.distance(end) <= reach and all(abs(along - crossing) > 2 * reach for crossing in crossings):
            crossings.append(along)
    return substring(line, min(crossings), max(crossings)) if len(set(crossings)) > 1 else None


def _rerouted(ring: shapely.LinearRing, stroke: BaseGeometry) -> BaseGeometry:
    """The stroke, closed by whichever way round the ring encloses more."""
    path = shapely.get_coordinates(stroke)
    start, end = (ring.project(shapely.Point(point)) for point in path[[0, -1]])
    if start > end:
        start, end, path = end, start, path[::-1]
    twice = shapely.LineString([*ring.coords, *ring.coords[1:]])
    ways = substring(twice, end, start), substring(twice, end, start + ring.length)
    return max((enclosed_by(np.vstack([path, shapely.get_coordinates(way)])) for way in ways), key=shapely.area)
