"""Upright rectangles of whole pixels."""

from collections.abc import Iterable, Iterator
from math import ceil, floor
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Box(NamedTuple):
    """The pixels x <= column < right and y <= row < bottom."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """The smallest box that holds these bounds."""
        x, y = floor(left), floor(top)
        return cls(x, y, max(0, ceil(right) - x), max(0, ceil(bottom) - y))

    @classmethod
    def spanning(cls, boxes: Iterable["Box"]) -> "Box":
        """The smallest box that holds all of these, of which there must be some."""
        lefts, tops, rights, bottoms = zip(*(box.bounds for box in boxes), strict=True)
        return cls.around(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom, in shapely's order."""
        return self.x, self.y, self.right, self.bottom

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    def padded(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def scaled(self, factor: float) -> "Box":
        return Box.around(*(edge * factor for edge in self.bounds))

    def intersection(self, other: "Box") -> "Box":
        """The shared pixels; its area is 0 where there are none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box.around(x, y, min(self.right, other.right), min(self.bottom, other.bottom))

    def holds(self, points: "NDArray") -> "NDArray":
        """Which of these (x, y) points lie in the box. A point on an edge belongs to one box of a grid only."""
        x, y = points[:, 0], points[:, 1]
        return (x >= self.x) & (x < self.right) & (y >= self.y) & (y < self.bottom)

    def slices_in(self, outer: "Box") -> tuple[slice, slice]:
        """Rows and columns of this box in an array that covers `outer`."""
        return slice(self.y - outer.y, self.bottom - outer.y), slice(self.x - outer.x, self.right - outer.x)

    def grid(self, size: int) -> Iterator["Box"]:
        """The squares that this box touches, row by row, of a grid that starts at the origin."""
        if self.area:
            for y in range(self.y // size * size, self.bottom, size):
                for x in range(self.x // size * size, self.right, size):
                    yield Box(x, y, size, size)
