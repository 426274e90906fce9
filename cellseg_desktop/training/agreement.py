"""Which cells of one set of outlines are those of another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from cellseg_desktop.geometry import Outlines
from cellseg_desktop.geometry.mend import all_mended
from cellseg_desktop.training.metrics import MATCH_IOU


class Agreement(NamedTuple):
    matched: Outlines  # as they were found
    missed: Outlines
    extra: Outlines

    @property
    def f1(self) -> float:
        both = 2 * len(self.matched)
        return both / total if (total := both + len(self.missed) + len(self.extra)) else 1.0


def matched_pairs(reference: Outlines, found: Outlines) -> tuple[NDArray, NDArray]:
    """The indices, in each, of the cells that match. No cell is in two pairs."""
    first, second = all_mended(reference.shapes()), all_mended(found.shapes())
    rows, columns = shapely.STRtree(second).query(first, "intersects")
    shared = shapely.area(shapely.intersection(first[rows], second[columns]))
    pairs = np.flatnonzero(shared > MATCH_IOU * (shapely.area(first)[rows] + shapely.area(second)[columns] - shared))
    for side in (rows, columns):
        pairs = pairs[np.unique(side[pairs], return_index=True)[1]]
    return rows[pairs], columns[pairs]


def agreement_of(
    reference: Outlines,
    found: Outlines,
    holds: Callable[[NDArray], NDArray],
    classes: tuple[NDArray, NDArray] | None = None,
) -> Agreement:
    """Among the cells whose centres `holds` accepts. Give those just outside too, lest an edge part a pair.

    Where the `classes` of both are given, they must be the same in a pair.
    """
    rows, columns = matched_pairs(reference, found)
    if classes:
        alike = classes[0][rows] == classes[1][columns]
        rows, columns = rows[alike], columns[alike]
    missed, extra = holds(reference.centres()), holds(found.centres())
    matched = columns[missed[rows]]
    missed[rows] = extra[columns] = False
    return Agreement(found.take(matched), reference.take(np.flatnonzero(missed)), found.take(np.flatnonzero(extra)))
