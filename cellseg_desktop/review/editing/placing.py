"""Putting an outline among its neighbours. Every tool ends here, so all keep the same rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box, Outlines
from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.geometry.shapes import as_shape
from cellseg_desktop.review import CellClass, CellColumns, Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import CRUMB, HAIR, Point, largest_piece, shapes_of, tidied, united
from cellseg_desktop.review.matching import same_cells

LONGEST_CELL = 8192  # pixels
MOST_CELLS_IN_REACH = 5000
NOTHING_ENCLOSED = "That encloses nothing on the slide."
_SMALLEST_LOOP = 0.1  # of the largest: less than this is where the hand overshot


class Refusal(CellsegError):
    """A gesture that changes nothing, and why."""


@dataclass(frozen=True)
class Manner:
    """How the tools are set."""

    cell_class: CellClass  # of new cells
    paint_over: bool = False
    fill_holes: bool = True
    nucleus: bool = False


def visible(review: ReviewView, cells: CellColumns) -> NDArray[np.bool_]:
    return np.isin(cells.class_ids, [each.id for each in review.classes if each.visible])


def check_on_slide(review: ReviewView, point: Point | NDArray) -> None:
    if not review.slide.box.holds(np.reshape(point, (1, 2)))[0]:
        raise Refusal("That is outside the slide.")


def cells_meeting(review: ReviewView, shape: BaseGeometry) -> Cells:
    """Those of hidden classes too."""
    if shape.is_empty:
        return Cells.empty()
    box = Box.around(*shape.bounds).padded(1)
    if max(box.width, box.height) > LONGEST_CELL or len(review.columns_in(box)) > MOST_CELLS_IN_REACH:
        raise Refusal("That is far larger than a cell. Zoom in to edit cells, or draw a region.")
    near = review.cells_in(box)
    near = near.take(shapely.intersects(shapely.box(*(near.bounds + np.array([-1, -1, 1, 1])).T), shape))
    return near.take(shapely.intersects(near.shapes(), shape))


def outlines_meeting(review: ReviewView, shape: BaseGeometry) -> Cells:
    """The visible cells that have an outline there."""
    cells = cells_meeting(review, shape)
    return cells.take(visible(review, cells) & cells.outlines.has_rings())


def outline_at(review: ReviewView, point: Point) -> Cells:
    """The smallest visible outline around a point, or none."""
    cells = outlines_meeting(review, shapely.Point(point))
    return cells.take(np.argsort(cells.areas)[:1])


def standing_for(review: ReviewView, cells: Cells) -> Cells:
    """These cells as they are now: themselves, or the predictions that a count has put in their place since."""
    present = review.cells_with(cells.ids)
    gone = cells.take(~np.isin(cells.ids, present.ids))
    if not gone:
        return present
    near = review.cells_in(gone.box)
    near = near.take(near.predicted & ~np.isin(near.ids, present.ids))
    return Cells.concatenate([present, near.take(np.unique(same_cells(near, gone)[0]))])


def with_shapes(
    cells: Cells, shapes: Sequence[BaseGeometry] | NDArray, nuclei: Sequence[BaseGeometry] | NDArray | None = None
) -> Cells:
    """The cells with new outlines and their nuclei cut to fit. One with nothing left is left out."""
    bodies = [tidied(shape) for shape in shapes]
    inner = shapes_of(cells.nuclei) if nuclei is None else nuclei
    fitted = [tidied(nucleus & body) for nucleus, body in zip(inner, bodies, strict=True)]
    reshaped = cells.reshaped(Outlines.from_shapes(bodies), Outlines.from_shapes(fitted))
    return reshaped.take(reshaped.outlines.has_rings())


def shape_in_hand(cell: Cells, manner: Manner) -> BaseGeometry:
    """The outline of one cell that the tools work on: its own, or its nucleus's."""
    return shapes_of(cell.nuclei if manner.nucleus else cell.outlines)[0]


def reshape_cell(review: ReviewView, label: str, cell: Cells, shape: BaseGeometry, manner: Manner) -> Edit:
    """Give one cell, or its nucleus, a new outline."""
    old = standing_for(review, cell)
    body = shapes_of(cell.outlines)[0]
    if manner.nucleus:
        return Edit(f"{label} nucleus", removed=old, added=with_shapes(cell, [body], [shape]))
    return place_cell(review, f"{label} cell", old, cell, shape, manner.paint_over)


def place_cell(review: ReviewView, label: str, old: Cells, cell: Cells, shape: BaseGeometry, paint_over: bool) -> Edit:
    """Replace `old` with one cell of this shape. It gains only ground that is free, or that it may paint over."""
    held = united(shapes_of(old.outlines))
    near = cells_meeting(review, shape)
    near = near.take(near.outlines.has_rings() & ~np.isin(near.ids, old.ids))
    theirs, yielding = shapes_of(near.outlines), visible(review, near) & paint_over
    free = united([shape & as_shape(review.slide.box)]) - (united(theirs[~yielding]) - held)
    placed = _without_offcuts(shape, free, held)
    added = with_shapes(cell, [placed])
    if not added:
        hidden = " by a cell of a hidden class" if not visible(review, near).all() else ""
        raise Refusal(f"There is no room for a cell there: the place is taken{hidden}." if near else NOTHING_ENCLOSED)
    gained = placed - held
    losing = yielding & (shapely.area(shapely.intersection(theirs, gained)) >= CRUMB)
    losers = near.take(losing)
    trimmed = with_shapes(losers, shapely.difference(theirs[losing], gained))
    return Edit(label, removed=Cells.concatenate([old, losers]), added=Cells.concatenate([added, trimmed]))


def draw_cell(
    review: ReviewView, label: str, shape: BaseGeometry, manner: Manner, nucleus: BaseGeometry | None = None
) -> Edit:
    """A new cell. Drawn around a tallied point, it becomes that cell's outline, so that nothing is counted twice."""
    loops = polygons_in(shape)
    shape = united([loop for loop in loops if loop.area >= _SMALLEST_LOOP * largest_piece(shape).area])
    nuclei = Outlines.from_shapes([nucleus or shapely.Polygon()])
    cell = Cells.new(Outlines.from_shapes([shape]), manner.cell_class.id, nuclei=nuclei, centres=0)
    edit = place_cell(review, label, Cells.empty(), cell, shape, manner.paint_over)
    drawn = edit.added.take([0])
    inside = cells_meeting(review, drawn.shapes()[0])
    if points := inside.take(~inside.outlines.has_rings()):
        if not visible(review, points).all():
            raise Refusal("That cell is counted already, as a point of a hidden class.")
        point = points.take([np.argmin(np.hypot(*(points.centres - drawn.centres).T))])
        added = [point.reshaped(drawn.outlines, drawn.nuclei), edit.added.take(np.arange(1, len(edit.added)))]
        return Edit(label, removed=CellColumns.concatenate([edit.removed, point]), added=Cells.concatenate(added))
    return with_class(review, edit, manner.cell_class)


def with_class(review: ReviewView, edit: Edit, cell_class: CellClass) -> Edit:
    """The edit, bringing its class along if the review does not have it yet."""
    return edit if any(each.id == cell_class.id for each in review.classes) else replace(edit, classes=(cell_class,))


def _without_offcuts(wanted: BaseGeometry, free: BaseGeometry, held: BaseGeometry) -> BaseGeometry:
    """Where a neighbour cuts a piece in two, keep the part that the cell had before, or else the larger."""
    kept: list[BaseGeometry] = []
    parts = polygons_in(free)
    for piece in polygons_in(wanted):
        own = [part for part in parts if piece.dwithin(part.representative_point(), HAIR)]
        kept += [part for part in own if (part & held).area > 0] or sorted(own, key=shapely.area)[-1:]
    return united(kept)
