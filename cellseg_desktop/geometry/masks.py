"""Label images to outlines and back, exactly. A pixel belongs to the outline that holds its centre."""

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry.box import Box
from cellseg_desktop.geometry.outlines import Outlines, offsets_of, ranges

# A pixel's sides are walked top, right, bottom, left. Each ends at this corner of the pixel.
_SIDE_ENDS = np.array([(1, 0), (1, 1), (0, 1), (0, 0)])


def outlines_of_labels(labels: NDArray) -> tuple[NDArray, Outlines]:
    """The labels other than 0, in rising order, and the valid staircase outline of each, with its holes and pieces."""
    from skimage.measure import label

    padded = np.pad(labels, 1)
    pieces = label(padded, connectivity=1).ravel()
    pixels, sides, following = _border_sides(pieces, padded.shape[1])
    rings, steps_left = _rank_cycles(following)
    corners = np.flatnonzero(sides != sides[following])
    values = padded.ravel()
    # A piece's shell starts at its first pixel, so it sorts before the holes.
    corners = corners[
        np.lexsort((-steps_left[corners], rings[corners], pieces[pixels[corners]], values[pixels[corners]]))
    ]
    rows, columns = np.divmod(pixels[corners], padded.shape[1])
    points = np.column_stack([columns - 1, rows - 1]) + _SIDE_ENDS[sides[corners]]
    ring_starts = np.flatnonzero(np.diff(rings[corners], prepend=-1))
    ids, ring_counts = np.unique(values[pixels[corners[ring_starts]]], return_counts=True)
    return ids, Outlines(points.astype(np.float32), np.append(ring_starts, len(points)), offsets_of(ring_counts))


def paint_labels(outlines: Outlines, box: Box, downsample: float = 1) -> NDArray[np.int32]:
    """A picture of `box` in which each pixel holds its outline's index + 1, or 0. Later outlines cover earlier ones.

    `box` is in full-resolution pixels, and the picture's sides are the box's over `downsample`, rounded up.
    """
    width, height = (int(np.ceil(side / downsample)) for side in (box.width, box.height))
    owners, rows, starts, ends = _pixel_runs(outlines, box, downsample, height)
    starts, ends = starts.clip(0, width), ends.clip(0, width)
    labels = np.zeros(height * width, np.int32)
    labels[ranges(rows * width + starts, ends - starts)] = np.repeat(owners.astype(np.int32) + 1, ends - starts)
    return labels.reshape(height, width)


def _border_sides(pieces: NDArray, width: int) -> tuple[NDArray, NDArray, NDArray]:
    """Every pixel side on the border of a piece, as pixel and side, and the index of the next side along."""
    along = np.array([1, width, -1, -width])
    outward = np.roll(along, 1)
    filled = np.flatnonzero(pieces)
    own = pieces[filled]
    keys = np.sort(np.concatenate([filled[pieces[filled + outward[side]] != own] * 4 + side for side in range(4)]))
    pixels, sides = np.divmod(keys, 4)
    ahead = pixels + along[sides]
    diagonal = ahead + outward[sides]
    # Where a piece meets itself at a corner, turning outward keeps each ring from touching itself.
    next_keys = np.select(
        [pieces[diagonal] == pieces[pixels], pieces[ahead] == pieces[pixels]],
        [diagonal * 4 + (sides - 1) % 4, ahead * 4 + sides],
        pixels * 4 + (sides + 1) % 4,
    )
    return pixels, sides, np.searchsorted(keys, next_keys)


def _rank_cycles(following: NDArray) -> tuple[NDArray, NDArray]:
    """For each item of a permutation, the least item of its cycle and the steps to it, by doubling the stride."""
    least, steps = np.arange(len(following)), np.zeros(len(following), np.int64)
    stride = 1
    while (lower := least[following] < least).any():
        steps = np.where(lower, steps[following] + stride, steps)
        least = np.minimum(least, least[following])
        following, stride = following[following], stride * 2
    return least, steps


def _pixel_runs(outlines: Outlines, box: Box, downsample: float, height: int) -> tuple[NDArray, ...]:
    """Outline, row, first column and end column of every run of pixels inside an outline."""
    x, y = ((outlines.points[:, axis].astype(np.float64) - box[axis]) / downsample - 0.5 for axis in (0, 1))
    following = outlines.following()
    row_below = np.ceil(y).clip(0, height).astype(np.int64)
    crossed = np.abs(row_below[following] - row_below)
    rows = ranges(np.minimum(row_below, row_below[following]), crossed)
    tails = np.repeat(np.arange(len(x)), crossed)
    heads = following[tails]
    crossings = x[tails] + (rows - y[tails]) * (x[heads] - x[tails]) / (y[heads] - y[tails])
    columns, owners = np.ceil(crossings).astype(np.int64), outlines.point_owners()[tails]
    order = np.lexsort((columns, owners * height + rows))
    entering, leaving = order[::2], order[1::2]
    return owners[entering], rows[entering], columns[entering], columns[leaving]
