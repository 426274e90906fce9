"""Brush, eraser, polygon and points."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.review import Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import (
    CRUMB,
    Point,
    enclosed_by,
    holes_of,
    line_through,
    shapes_of,
    united,
)
from cellseg_desktop.review.editing.placing import (
    Manner,
    Refusal,
    cells_meeting,
    check_on_slide,
    draw_cell,
    outline_at,
    outlines_meeting,
    reshape_cell,
    shape_in_hand,
    visible,
    with_class,
    with_shapes,
)


def paint(review: ReviewView, path: Sequence[Point], covered: BaseGeometry, manner: Manner) -> Edit:
    """Add `covered` to the cell on which the path starts, or make a new cell of it."""
    cell = _first_met(review, path, covered) if manner.nucleus else outline_at(review, path[0])
    before = shape_in_hand(cell, manner) if cell else shapely.Polygon()
    shape = united([before, covered])
    if manner.fill_holes:
        old_holes = united(holes_of(before))
        shape = united([shape, *(hole for hole in holes_of(shape) if (hole & old_holes).area < CRUMB)])
    if cell:
        return reshape_cell(review, "Paint", cell, shape, manner)
    return draw_cell(review, "Paint cell", shape, manner)


def erase(review: ReviewView, path: Sequence[Point], covered: BaseGeometry, manner: Manner) -> Edit:
    """Take `covered` from the first cell that it meets, or, when painting over, from all. An emptied cell goes."""
    touched = cells_meeting(review, covered)
    touched = touched.take(visible(review, touched))
    outlined = touched.outlines.has_rings()
    points = touched.take(~outlined & (not manner.nucleus) & (manner.paint_over or not outlined.any()))
    if points and not outlined.any():
        return Edit("Erase", removed=points)
    cells = touched.take(outlined) if manner.paint_over else _first_met(review, path, covered)
    bodies, nuclei = shapes_of(cells.outlines), shapes_of(cells.nuclei)
    if not shapely.area(shapely.intersection(nuclei if manner.nucleus else bodies, covered)).any():
        raise Refusal("There is nothing to erase there.")
    if manner.nucleus:
        changed = shapely.intersects(nuclei, covered)
        added = with_shapes(cells.take(changed), bodies[changed], shapely.difference(nuclei[changed], covered))
        return Edit("Erase nucleus", removed=cells.take(changed), added=added)
    added = with_shapes(cells, shapely.difference(bodies, covered), nuclei)
    return Edit("Erase", removed=Cells.concatenate([cells, points]), added=added)


def draw_polygon(review: ReviewView, corners: Sequence[Point], manner: Manner) -> Edit:
    """A new cell, or the nucleus of the cell that holds most of the polygon."""
    shape = enclosed_by(corners)
    if not manner.nucleus:
        return draw_cell(review, "Draw cell", shape, manner)
    cells = outlines_meeting(review, shape)
    if not cells:
        raise Refusal("Draw a nucleus inside a cell, or switch Nucleus off.")
    cell = cells.take([np.argmax(shapely.area(shapely.intersection(shapes_of(cells.outlines), shape)))])
    return reshape_cell(review, "Draw", cell, shape, manner)


def fill_holes(review: ReviewView, cells: Cells, manner: Manner) -> Edit:
    """A cell that lies in a hole keeps its place."""
    holes = [united(holes_of(shape)) for shape in shapes_of(cells.nuclei if manner.nucleus else cells.outlines)]
    if not manner.nucleus:
        holes = [hole - _tenants(review, hole, number) for hole, number in zip(holes, cells.ids, strict=True)]
    holed = shapely.area(holes) >= CRUMB
    if not holed.any():
        raise Refusal("There are no holes to fill.")
    cells, fillings = cells.take(holed), np.array(holes, object)[holed]
    bodies, nuclei = shapes_of(cells.outlines), shapes_of(cells.nuclei)
    if manner.nucleus:
        nuclei = shapely.union(nuclei, fillings)
    else:
        bodies = shapely.union(bodies, fillings)
    return Edit("Fill holes", removed=cells, added=with_shapes(cells, bodies, nuclei))


def tally(review: ReviewView, point: Point, manner: Manner, reach: float) -> Edit:
    """Count a cell without outlining it. `reach` is how near another point may not be."""
    check_on_slide(review, point)
    if cells_meeting(review, shapely.Point(point)) or _points_near(review, point, reach):
        raise Refusal("That cell is counted already.")
    return with_class(review, Edit("Tally cell", added=Cells.tallied(point, manner.cell_class.id)), manner.cell_class)


def untally(review: ReviewView, point: Point, reach: float) -> Edit:
    points = _points_near(review, point, reach)
    if not (points := points.take(visible(review, points))):
        raise Refusal("There is no point there.")
    return Edit("Delete point", removed=points.take([np.argmin(np.hypot(*(points.centres - point).T))]))


def _tenants(review: ReviewView, holes: BaseGeometry, owner: int) -> BaseGeometry:
    """The other cells in a cell's holes, with their own holes."""
    near = cells_meeting(review, holes)
    others = united(shapes_of(near.take(near.ids != owner).outlines))
    return united([others, *holes_of(others)])


def _points_near(review: ReviewView, point: Point, reach: float) -> Cells:
    near = cells_meeting(review, shapely.Point(point).buffer(reach))
    return near.take(~near.outlines.has_rings())


def _first_met(review: ReviewView, path: Sequence[Point], covered: BaseGeometry) -> Cells:
    """The first cell that the path enters, or else the one that most of `covered` lies on."""
    cells = outlines_meeting(review, covered)
    if not cells:
        raise Refusal("There is no cell there. To draw a new one, use the brush with Nucleus off.")
    shapes, line = shapes_of(cells.outlines), line_through(path)
    steps = shapely.get_coordinates(line.segmentize(max(line.length / 200, 0.5)))
    inside = shapely.intersects_xy(shapes[:, None], steps)
    entered = np.where(inside.any(axis=1), inside.argmax(axis=1), len(steps))
    return cells.take(np.lexsort((-shapely.area(shapely.intersection(shapes, covered)), entered))[:1])
