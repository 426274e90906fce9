"""One owner for each cell where tiles meet.

Two tiles see a cell on their seam with different surroundings, so they may place its centre on opposite sides, and
both would claim it or neither. A tile therefore also offers the cells just outside it, and the tile that is stored
second gives way to the first.
"""

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines

SLACK = 4  # working pixels by which a tile's offers reach past it
_TWIN_OVERLAP = 0.5


def has_twin(cells: Outlines, others: Outlines) -> NDArray[np.bool_]:
    """Which cells are also among the others: the two share most of the smaller one."""
    twinned = np.zeros(len(cells), bool)
    mine, theirs = cells.bounds()[:, None], others.bounds()[None]
    meet = ((mine[..., :2] < theirs[..., 2:]) & (mine[..., 2:] > theirs[..., :2])).all(axis=2)
    first, second = np.nonzero(meet)
    a, b = shapely.make_valid(cells.take(first).shapes()), shapely.make_valid(others.take(second).shapes())
    shared = shapely.area(shapely.intersection(a, b))
    twinned[first[shared > _TWIN_OVERLAP * np.minimum(shapely.area(a), shapely.area(b))]] = True
    return twinned
