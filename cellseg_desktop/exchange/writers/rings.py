"""Outlines as the closed rings that other tools expect."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.outlines import offsets_of, ranges


def closed_rings(outlines: Outlines) -> list[list[NDArray[np.float32]]]:
    """The rings of each outline, each ending on its first point."""
    starts, lengths = outlines.first_point[:-1], np.diff(outlines.first_point) + 1
    indices, offsets = ranges(starts, lengths), offsets_of(lengths)
    indices[offsets[1:] - 1] = starts
    points = outlines.points.take(indices, axis=0)
    rings = [points[start:end] for start, end in pairwise(offsets.tolist())]
    return [rings[start:end] for start, end in pairwise(outlines.first_ring.tolist())]
