"""The points by which a shape is dragged."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry.mend import polygons_in
from cellseg_desktop.review.editing.pieces import Point, enclosed_by, united
from cellseg_desktop.review.editing.placing import Refusal

_STAIR = 1.0  # slide pixels by which a staircase strays from the line that it stands for
_LONG_SIDE = 2.5  # slide pixels
_SPACING = 10  # screen pixels between handles


class Handles(Protocol):
    @property
    def points(self) -> NDArray[np.float64]: ...

    def moved(self, index: int, to: Point) -> BaseGeometry: ...


@dataclass(frozen=True, eq=False)
class Ring:
    points: NDArray[np.float64]
    is_handle: NDArray[np.bool_]
    piece: int  # a piece's shell comes before its holes


@dataclass(frozen=True, eq=False)
class Vertices:
    """A few of an outline's vertices. Moving one straightens the sides next to it, and leaves the rest exact."""

    rings: tuple[Ring, ...]

    @classmethod
    def of(cls, shape: BaseGeometry, pixel: float) -> "Vertices":
        """`pixel` is the width of a screen pixel: the closer the view, the more handles."""
        rings = [
            (shapely.get_coordinates(ring)[:-1], number)
            for number, piece in enumerate(polygons_in(shape))
            for ring in shapely.get_rings(piece)
        ]
        return cls(tuple(Ring(points, _handles_among(points, pixel), number) for points, number in rings))

    @property
    def points(self) -> NDArray[np.float64]:
        return np.concatenate([np.zeros((0, 2)), *(ring.points[ring.is_handle] for ring in self.rings)])

    def moved(self, index: int, to: Point) -> BaseGeometry:
        number, rest = self._apart_from(index)
        return self._shape_with(number, np.vstack([rest, to]))

    def without(self, index: int) -> BaseGeometry:
        """A hole or a piece goes when it has too few vertices left."""
        shape = self._shape_with(*self._apart_from(index))
        if shape.is_empty:
            raise Refusal("An outline needs at least three vertices.")
        return shape

    def with_one_near(self, point: Point) -> tuple["Vertices", int]:
        """With a new handle at the nearest place on the outline, and that handle's index."""
        at = shapely.Point(point)
        lines = [shapely.LinearRing(ring.points) for ring in self.rings]
        number = int(np.argmin(shapely.distance(lines, at)))
        ring, along = self.rings[number], lines[number].project(at)
        place = int(np.searchsorted(np.cumsum(np.hypot(*np.diff(ring.points, axis=0).T)), along)) + 1
        points = np.insert(ring.points, place, lines[number].interpolate(along).coords[0], axis=0)
        grown = replace(ring, points=points, is_handle=np.insert(ring.is_handle, place, True))
        index = sum(each.is_handle.sum() for each in self.rings[:number]) + ring.is_handle[:place].sum()
        return Vertices((*self.rings[:number], grown, *self.rings[number + 1 :])), int(index)

    def _apart_from(self, index: int) -> tuple[int, NDArray]:
        """A handle's ring, and that ring's points from the next handle round to the one before."""
        owners = [(number, at) for number, ring in enumerate(self.rings) for at in np.flatnonzero(ring.is_handle)]
        number, at = owners[index]
        ring = self.rings[number]
        handles = np.flatnonzero(np.roll(ring.is_handle, -at))
        return number, np.roll(ring.points, -at, axis=0)[handles[1] : handles[-1] + 1]

    def _shape_with(self, number: int, points: NDArray) -> BaseGeometry:
        pieces: dict[int, BaseGeometry] = {}
        for each, ring in enumerate(self.rings):
            area = enclosed_by(points if each == number else ring.points)
            pieces[ring.piece] = pieces[ring.piece] - area if ring.piece in pieces else area
        return united(list(pieces.values()))


@dataclass(frozen=True, eq=False)
class Frame:
    """The corners and sides of the box around a rectangle or an ellipse."""

    shape: BaseGeometry
    _PLACES = np.array([(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)])

    @property
    def points(self) -> NDArray[np.float64]:
        low, high = np.reshape(self.shape.bounds, (2, 2))
        return low + self._PLACES * (high - low)

    def moved(self, index: int, to: Point) -> BaseGeometry:
        low, high = np.reshape(self.shape.bounds, (2, 2))
        new_low, new_high = np.where(self._PLACES[index] == 0, to, low), np.where(self._PLACES[index] == 1, to, high)
        return shapely.transform(self.shape, lambda xy: new_low + (xy - low) / (high - low) * (new_high - new_low))


@dataclass(frozen=True, eq=False)
class Joints:
    """Every point of a line, or of a set of points."""

    shape: BaseGeometry

    @property
    def points(self) -> NDArray[np.float64]:
        return shapely.get_coordinates(self.shape)

    def moved(self, index: int, to: Point) -> BaseGeometry:
        points = self.points
        points[index] = to
        return shapely.transform(self.shape, lambda _: points)


def handle_at(handles: Handles, point: Point, reach: float) -> int | None:
    distances = np.hypot(*(handles.points - point).T)
    return int(distances.argmin()) if (distances <= reach).any() else None


def _handles_among(points: NDArray, pixel: float) -> NDArray[np.bool_]:
    sides = np.roll(points, -1, axis=0) - points
    is_staircase = (sides == 0).any(axis=1).mean() > 0.5
    outline = shapely.LineString([*points, points[0]]).simplify(max(_STAIR * is_staircase, pixel))
    needed = np.isin(points @ (1, 1j), shapely.get_coordinates(outline) @ (1, 1j))
    # A vertex between two long sides was put there on purpose, even where they are in line.
    is_long = np.hypot(*sides.T) >= max(_LONG_SIDE, _SPACING * pixel)
    needed |= is_long & np.roll(is_long, 1)
    along = np.concatenate([[0], np.cumsum(np.hypot(*sides.T))])
    last = along[np.flatnonzero(needed)[-1]] - along[-1]
    for index in np.flatnonzero(needed):
        needed[index] = along[index] - last >= _SPACING * pixel
        last = along[index] if needed[index] else last
    return needed if needed.sum() >= 3 else np.ones(len(points), bool)
