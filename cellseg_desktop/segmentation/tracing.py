"""Smooth outlines from a label image and the logits behind it.

A walk along a cell's pixel edges puts one vertex between each inside pixel and its outside neighbour, where the
logit crosses the threshold. The outline so has sub-pixel accuracy and no staircase.
"""

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.outlines import offsets_of

# Vertices keep this far from pixel centres, which is further than simplifying moves an edge: rings never cross.
_CLEARANCE = 0.17
_TOLERANCE = 0.11
_MIN_PART_AREA = 3.0


def trace_cells(labels: NDArray[np.int32], count: int, logits: NDArray[np.float32], level: float) -> Outlines:
    """For each label from 1 to `count`, the outline of its largest piece, without holes."""
    points, first_point, owners, areas = _trace_shells(labels, logits, level)
    by_size = np.lexsort((-areas, owners))
    largest = by_size[np.unique(owners[by_size], return_index=True)[1]]
    return _grouped(points, first_point, owners, largest, count)


def trace_parts(labels: NDArray[np.int32], count: int, logits: NDArray[np.float32]) -> Outlines:
    """For each label, the outlines of all its pieces with a positive logit, such as the lobes of a nucleus."""
    inside = (logits > 0).view(np.uint8)
    # Holes are filled first, or an island in one would lie on top of its shell.
    cv2.fillPoly(inside, cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], 1)
    points, first_point, owners, areas = _trace_shells(labels * inside, logits, 0.0)
    by_owner = np.argsort(owners, kind="stable")
    return _grouped(points, first_point, owners, by_owner[areas[by_owner] >= _MIN_PART_AREA], count)


def _grouped(points: NDArray, first_point: NDArray, owners: NDArray, chosen: NDArray, count: int) -> Outlines:
    rings = Outlines(points, first_point, np.arange(len(first_point))).take(chosen)
    return Outlines(rings.points, rings.first_point, offsets_of(np.bincount(owners[chosen] - 1, minlength=count)))


@njit(cache=True, nogil=True)
def _trace_shells(labels: NDArray, logits: NDArray, level: float) -> tuple[NDArray, ...]:
    """The outer ring of each 4-connected piece: points, offsets, labels and areas."""
    height, width = labels.shape
    ring = np.empty((4 * height * width, 2), np.float32)
    points = np.empty((4 * height * width, 2), np.float32)
    top_walked = np.zeros((height, width), np.bool_)
    first_point, owners, areas = [0], [0], [0.0]
    for y in range(height):
        for x in range(width):
            if labels[y, x] and not top_walked[y, x] and (y == 0 or labels[y - 1, x] != labels[y, x]):
                length, area = _walk(labels, logits, level, x, y, top_walked, ring)
                if area > 0:
                    first_point.append(first_point[-1] + _simplify(ring, length, points[first_point[-1] :]))
                    owners.append(labels[y, x])
                    areas.append(area)
    return points[: first_point[-1]].copy(), np.array(first_point), np.array(owners)[1:], np.array(areas)[1:]


@njit(cache=True, nogil=True)
def _walk(
    labels: NDArray, logits: NDArray, level: float, start_x: int, start_y: int, top_walked: NDArray, ring: NDArray
) -> tuple[int, float]:
    """Write the ring that runs along the top of this pixel. Return its length and its area, negative for a hole."""
    height, width = labels.shape
    label = labels[start_y, start_x]
    x, y, out_x, out_y = start_x, start_y, 0, -1
    length, area = 0, 0
    while True:
        share = 0.5
        if 0 <= x + out_x < width and 0 <= y + out_y < height:
            inside, outside = logits[y, x] - level, logits[y + out_y, x + out_x] - level
            if outside <= 0 < inside:
                share = min(max(inside / (inside - outside), _CLEARANCE), 1 - _CLEARANCE)
        ring[length, 0], ring[length, 1] = x + 0.5 + share * out_x, y + 0.5 + share * out_y
        length += 1
        area += out_y * (y + (out_y > 0))
        if out_y < 0:
            top_walked[y, x] = True
        ahead_x, ahead_y = -out_y, out_x
        if not _has(labels, x + ahead_x, y + ahead_y, label):
            out_x, out_y = ahead_x, ahead_y
        elif _has(labels, x + ahead_x + out_x, y + ahead_y + out_y, label):
            x, y, out_x, out_y = x + ahead_x + out_x, y + ahead_y + out_y, -ahead_x, -ahead_y
        else:
            x, y = x + ahead_x, y + ahead_y
        if x == start_x and y == start_y and out_y < 0:
            return length, float(area)


@njit(cache=True, nogil=True, inline="always")
def _has(labels: NDArray, x: int, y: int, label: int) -> bool:
    return 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1] and labels[y, x] == label


@njit(cache=True, nogil=True)
def _simplify(ring: NDArray, length: int, kept: NDArray) -> int:
    """Write the vertices that the ring needs to stay within the tolerance, and return their number."""
    count, start = 0, 0
    while start < length:
        kept[count, 0], kept[count, 1] = ring[start, 0], ring[start, 1]
        count += 1
        end = start + 1
        while end < length and end - start < length // 4 and _is_straight(ring, start, end + 1, length):
            end += 1
        start = end
    return count


@njit(cache=True, nogil=True, inline="always")
def _is_straight(ring: NDArray, start: int, end: int, length: int) -> bool:
    along_x, along_y = ring[end % length, 0] - ring[start, 0], ring[end % length, 1] - ring[start, 1]
    limit = _TOLERANCE**2 * (along_x**2 + along_y**2)
    for between in range(start + 1, end):
        across = along_x * (ring[between, 1] - ring[start, 1]) - along_y * (ring[between, 0] - ring[start, 0])
        if across**2 > limit:
            return False
    return True
