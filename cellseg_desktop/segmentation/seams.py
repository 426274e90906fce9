"""One owner for each cell where tiles meet.

Two tiles see a cell on their seam with different surroundings, so they may place its centre on opposite sides, and
both would claim it or neither. A tile therefore also offers the cells just outside it, and the tile that is stored
second gives way to the first.
"""

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.overlap import SAME_SHARE, mostly_shared

SLACK = 2  # working pixels by which a tile's offers reach past it


def has_twin(cells: Outlines, others: Outlines) -> NDArray[np.bool_]:
    """Which cells are also among the others: the two share most of the smaller one."""
    mine, theirs = cells.bounds(), others.bounds()
    (left, top, right, bottom), beside = mine.T.copy(), theirs.T[..., None]
    second, first = np.nonzero((left < beside[2]) & (right > beside[0]) & (top < beside[3]) & (bottom > beside[1]))
    a, b = cells.take(first), others.take(second)
    # Most pairs are neighbours whose bounds alone share too little.
    sides = np.minimum(mine[first, 2:], theirs[second, 2:]) - np.maximum(mine[first, :2], theirs[second, :2])
    likely = sides.prod(axis=1) > SAME_SHARE * np.minimum(a.areas(), b.areas())
    return np.isin(
        np.arange(len(cells)), first[likely][mostly_shared(a.take(likely).shapes(), b.take(likely).shapes())]
    )
