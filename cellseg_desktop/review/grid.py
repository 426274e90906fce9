"""The grid of squares that cells and analysed areas are filed under. A square is known by one number, its key."""

from collections.abc import Collection

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.shapes import holds

# Keys are stored, so changing these needs a new format version.
SIDE = 1024
_ACROSS = 2**15
FARTHEST = SIDE * _ACROSS // 2
_WORLD = Box(-FARTHEST, -FARTHEST, 2 * FARTHEST, 2 * FARTHEST)
EVERYWHERE = shapely.box(*_WORLD.bounds)


def check_on_grid(coordinates: ArrayLike, what: str) -> None:
    if not (np.abs(coordinates) < FARTHEST).all():
        raise CellsegError(f"{what} has no position, or lies more than {FARTHEST:,} pixels from the slide's corner.")


def keys_at(points: NDArray) -> NDArray[np.int64]:
    columns, rows = (np.floor(points / SIDE).astype(np.int64) + _ACROSS // 2).T
    return rows * _ACROSS + columns


def keys_under(box: Box) -> list[int]:
    """The squares that a box touches."""
    box = box.intersection(_WORLD)
    corners = [(square.x, square.y) for square in box.grid(SIDE)]
    return keys_at(np.reshape(corners, (-1, 2))).tolist()


def keys_among(keys: Collection[int], box: Box) -> list[int]:
    """Those of `keys` whose squares the box touches, in order."""
    if (box.width // SIDE + 2) * (box.height // SIDE + 2) * 8 < len(keys):
        return [key for key in keys_under(box) if key in keys]
    known = np.fromiter(keys, np.int64, len(keys))
    x, y = _corners(known)
    return np.sort(known[(x < box.right) & (x + SIDE > box.x) & (y < box.bottom) & (y + SIDE > box.y)]).tolist()


def squares_of(keys: ArrayLike) -> NDArray[np.object_]:
    x, y = _corners(np.asarray(keys, np.int64))
    return shapely.box(x, y, x + SIDE, y + SIDE)


def grouped(keys: NDArray) -> dict[int, NDArray[np.intp]]:
    """For each distinct key, where it occurs."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))


def split_by_shape(keys: Collection[int], shape: BaseGeometry) -> tuple[list[int], list[int]]:
    """The squares that lie wholly in a shape, and those that its edge may cross."""
    if shape.is_empty:
        return [], []
    near = np.array(keys_among(keys, Box.around(*shape.bounds)), np.int64)
    x, y = _corners(near)
    # With points this close, each part of the edge is within an eighth of a square of one.
    edge = shapely.get_coordinates(shapely.segmentize(shapely.clip_by_rect(shape.boundary, *_span(x, y)), SIDE / 4))
    offsets = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)]) * (SIDE / 8 + 1)
    crossed = np.isin(near, keys_at((edge[:, None] + offsets).reshape(-1, 2)))
    inside = holds(shape, np.column_stack([x, y]) + SIDE / 2)
    return near[inside & ~crossed].tolist(), near[crossed].tolist()


def _span(x: NDArray, y: NDArray) -> tuple[float, float, float, float]:
    return x.min(initial=0) - 1, y.min(initial=0) - 1, x.max(initial=0) + SIDE + 1, y.max(initial=0) + SIDE + 1


def _corners(keys: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    rows, columns = np.divmod(keys, _ACROSS)
    return columns * SIDE - FARTHEST, rows * SIDE - FARTHEST
