"""Cells from single points: a click on a missed cell, or points that were tallied."""

from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Box
from cellseg_desktop.review import Cells, Edit, ReviewView
from cellseg_desktop.review.editing.pieces import Point, largest_piece, shapes_of, united
from cellseg_desktop.review.editing.placing import Refusal, cells_meeting, check_on_slide, with_shapes

_USUAL_WIDTH_UM = 9.0
_USUAL_WIDTH_ON_SCREEN = 36
_NEIGHBOURHOOD = 512  # pixels
_ENOUGH_NEIGHBOURS = 3


def usual_width(review: ReviewView, point: Point, class_id: int, pixel: float) -> float:
    """How wide a cell is here, in slide pixels: as its neighbours, or by the pixel size, or else by the zoom."""
    near = review.columns_in(Box.around(*point, *point).padded(_NEIGHBOURHOOD))
    for areas in (near.areas[near.class_ids == class_id], near.areas):
        if np.count_nonzero(areas) >= _ENOUGH_NEIGHBOURS:
            return max(4.0, 2 * float(np.sqrt(np.median(areas[areas > 0]) / np.pi)))
    size = review.pixel_size
    return max(4.0, _USUAL_WIDTH_UM / size.um_per_px if size else min(_USUAL_WIDTH_ON_SCREEN * pixel, 400))


def check_missed(review: ReviewView, point: Point) -> None:
    check_on_slide(review, point)
    if cells_meeting(review, shapely.Point(point)).outlines.has_rings().any():
        raise Refusal("That cell has an outline already.")


def outline_points(review: ReviewView, points: Cells, shapes: Sequence[BaseGeometry]) -> Edit:
    """Give tallied cells these outlines, less what is another's. Where two overlap, each keeps its own side."""
    wanted = np.array(shapes, object)
    tree, spots = shapely.STRtree(wanted), shapely.STRtree(points.shapes())
    slide, placed = shapely.box(*review.slide.box.bounds), []
    for index, shape in enumerate(wanted):
        own = points.centres[index].astype(float)
        taken = list(shapes_of(cells_meeting(review, shape).outlines))
        for other in {*tree.query(shape, "intersects"), *spots.query(shape, "intersects")} - {index}:
            taken.append(_far_side(own, points.centres[other].astype(float), shape, yields=other < index))
        placed.append(largest_piece(united([shape & slide]) - united(taken)))
    added = with_shapes(points, placed)
    if not added:
        raise Refusal("No cell stands out around those points.")
    return Edit("Outline points", removed=points.take(np.isin(points.ids, added.ids)), added=added)


def _far_side(own: np.ndarray, other: np.ndarray, shape: BaseGeometry, yields: bool) -> BaseGeometry:
    """All of the ground near the shape that is nearer to the other point. Of two at one place, one gets it all."""
    if not (distance := np.hypot(*(other - own))):
        return shape if yields else shapely.Polygon()
    middle, away = (own + other) / 2, (other - own) / distance * (shape.length + distance)
    return shapely.LineString([middle, middle + away]).buffer(shape.length + distance, cap_style="flat")
