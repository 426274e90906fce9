"""Shapes taken apart and put together."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.mend import all_mended, mended, polygons_in

Point = tuple[float, float]
CRUMB = 0.3  # square pixels: a piece or a hole smaller than this is what rounding left behind
HAIR = 0.05  # pixels: wider than the gap that float32 leaves between outlines that share an edge


def shapes_of(outlines: Outlines) -> NDArray[np.object_]:
    """Valid shapes, which a model's outlines may not be. An outline without rings gives an empty one."""
    return all_mended(outlines.shapes())


def line_through(points: Sequence[Point]) -> BaseGeometry:
    return shapely.LineString(points) if len(set(points)) > 1 else shapely.Point(points[0])


def stroke_along(points: Sequence[Point], radius: float) -> BaseGeometry:
    """What a round brush covers."""
    return line_through(points).simplify(radius / 40).buffer(radius).simplify(radius / 100)


def enclosed_by(points: Sequence[Point] | NDArray) -> BaseGeometry:
    """All that a path encloses once it is closed, however it crosses itself."""
    return mended(shapely.Polygon(points)) if len(points) >= 3 else shapely.Polygon()


def tidied(shape: BaseGeometry) -> BaseGeometry:
    """Valid as float32, and without crumbs or pinholes."""
    pieces = [
        shapely.Polygon(piece.exterior, [ring for ring in piece.interiors if shapely.Polygon(ring).area >= CRUMB])
        for piece in polygons_in(shape)
        if piece.area >= CRUMB
    ]
    return mended(pieces[0] if len(pieces) == 1 else shapely.MultiPolygon(pieces))


def largest_piece(shape: BaseGeometry) -> BaseGeometry:
    return max(polygons_in(shape), key=shapely.area, default=shapely.Polygon())


def holes_of(shape: BaseGeometry) -> list[shapely.Polygon]:
    return [shapely.Polygon(ring) for piece in polygons_in(shape) for ring in piece.interiors]


def united(shapes: Sequence[BaseGeometry] | NDArray) -> BaseGeometry:
    """The union, as an area even when there is nothing to unite."""
    pieces = polygons_in(shapely.union_all(shapes))
    return pieces[0] if len(pieces) == 1 else shapely.MultiPolygon(pieces)


def bridged(shapes: NDArray[np.object_], gap: float) -> BaseGeometry:
    """The union, with gaps up to this width filled between one shape and another. Each keeps its own dents."""
    union = united(shapes)
    closed = union.buffer(gap / 2 + HAIR, quad_segs=4).buffer(-gap / 2 - HAIR, quad_segs=4)
    fillings = np.array(polygons_in(closed - union), object)
    touched = shapely.STRtree(shapes).query(fillings, "dwithin", HAIR)[0]
    bridges = fillings[np.bincount(touched, minlength=len(fillings)) > 1]
    return united([union, *shapely.buffer(bridges, HAIR / 2, join_style="mitre", mitre_limit=1)])
