"""Many outlines in three arrays, with no Python object for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Outlines:
    """Outline i is the rings first_ring[i]:first_ring[i + 1]; ring r is points[first_point[r]:first_point[r + 1]].

    Points are (x, y), from the top left corner of the top left pixel. A ring does not repeat its first point.
    A shell has a positive shoelace area, and its holes follow it with a negative one. An outline may have no rings.
    """

    points: NDArray[np.float32]
    first_point: NDArray[np.int64]
    first_ring: NDArray[np.int64]

    @classmethod
    def blank(cls, count: int = 0) -> "Outlines":
        """`count` outlines without rings."""
        return cls(np.zeros((0, 2), np.float32), np.zeros(1, np.int64), np.zeros(count + 1, np.int64))

    @classmethod
    def concatenate(cls, parts: Sequence["Outlines"]) -> "Outlines":
        if not parts:
            return cls.blank()
        return cls(
            np.concatenate([part.points for part in parts]),
            offsets_of(np.concatenate([np.diff(part.first_point) for part in parts])),
            offsets_of(np.concatenate([np.diff(part.first_ring) for part in parts])),
        )

    def __len__(self) -> int:
        return len(self.first_ring) - 1

    def take(self, which: NDArray) -> "Outlines":
        """The outlines at these indices, or where this mask is set."""
        rings, first_ring = _gather(self.first_ring, which)
        points, first_point = _gather(self.first_point, rings)
        return Outlines(self.points[points], first_point, first_ring)

    def transformed(self, scale: float, x: float, y: float) -> "Outlines":
        """Scaled about the origin, then moved."""
        points = (self.points.astype(np.float64) * scale + (x, y)).astype(np.float32)
        return Outlines(points, self.first_point, self.first_ring)


def offsets_of(lengths: NDArray) -> NDArray[np.int64]:
    """Where each run of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def _gather(offsets: NDArray[np.int64], which: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The items of the chosen runs, and the offsets of those runs among them."""
    starts = offsets[:-1][which]
    lengths = offsets[1:][which] - starts
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(starts - taken[:-1], lengths), taken
