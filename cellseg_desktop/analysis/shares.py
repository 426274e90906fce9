"""One class as a share of all nucleated cells, where a model looked for that class alone.

A second model's nucleated cells lie in the review's ground as discs. A disc under one of the review's cells is that
cell, and the others have no class. So deleting a false plasma cell leaves a nucleated cell, and drawing a missed one
adds none. The cells of a model that does not know the class are passed over: nobody looked for it among them.
"""

from collections.abc import Sequence
from operator import is_not
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.analysis.intervals import Estimate, percent_of
from cellseg_desktop.analysis.measurements import touches_edge
from cellseg_desktop.geometry import Box
from cellseg_desktop.geometry.discs import discs_of
from cellseg_desktop.geometry.mend import only_areas
from cellseg_desktop.geometry.shapes import as_shape, holds
from cellseg_desktop.review import CellClass, CellColumns, ReviewView
from cellseg_desktop.review.classes import class_named, name_key
from cellseg_desktop.review.contents import Contents
from cellseg_desktop.review.grid import SIDE, keys_under, split_by_shape
from cellseg_desktop.review.ground import Ground, Patch
from cellseg_desktop.review.runs import SHARE_OF

_NO_CLASS = 0
_MOST_UNNAMED = 0.1  # of the other nucleated cells, in a differential
# From a square's key to its own and those of its eight neighbours.
_AROUND = np.subtract(keys_under(Box(0, 0, SIDE, SIDE).padded(1)), keys_under(Box(0, 0, 1, 1))).tolist()


class Share(NamedTuple):
    """Of the whole cells in the analysed tissue. Those that a picture's edge cuts are in neither number."""

    class_name: str
    cells: int
    nucleated: int
    percent: Estimate | None

    @classmethod
    def of(cls, class_name: str, cells: int, nucleated: int) -> "Share":
        return cls(class_name, cells, nucleated, percent_of(cells, nucleated))


class _Search(NamedTuple):
    class_id: int
    blind_runs: tuple[int, ...]  # whose models do not know the class

    def among(self, cells: CellColumns) -> CellColumns:
        return cells.take((cells.class_ids == self.class_id) | ~np.isin(cells.run_ids, self.blind_runs))


class _Census(NamedTuple):
    """Of one square."""

    buckets: list[CellColumns | None]  # that it was worked out from
    search: _Search
    centres: NDArray
    class_ids: NDArray


_censuses: WeakKeyDictionary[Patch, _Census] = WeakKeyDictionary()


def _was_searched(review: ReviewView, area: BaseGeometry) -> bool:
    """Whether some of the area's cells were last counted for one class."""
    return any(SHARE_OF in run.settings for run in review.runs) and (
        _has_discs(review.contents.ground, area) or _has_only_sought_cells(review, area)
    )


def _has_discs(ground: Ground, area: BaseGeometry) -> bool:
    inside, crossed = split_by_shape([key for key, patch in ground.items() if len(patch.nucleated)], area)
    return bool(inside) or any(holds(area, ground[key].nucleated[:, :2]).any() for key in crossed)


def _has_only_sought_cells(review: ReviewView, area: BaseGeometry) -> bool:
    """As where the second model missed them, and there are no others."""
    for run in reversed(review.runs):
        if SHARE_OF in run.settings and np.isin(review.columns_in(area & run.covered).class_ids, run.class_ids).any():
            return True
        if (area := only_areas([area - run.covered])[0]).is_empty:
            break
    return False


def share_in(review: ReviewView, scope: BaseGeometry) -> Share | None:
    if not (_was_searched(review, scope) and (sought := _sought_class(review))):
        return None
    tally = _tally(review, scope, sought)
    return Share.of(sought.name, int(tally[sought.id]), int(tally.sum()))


def has_unnamed_cells(review: ReviewView, area: BaseGeometry | None) -> bool:
    """Whether a count for one class has left too many of the area's other cells without a class for a differential."""
    scope = as_shape(review.slide.box if area is None else area)
    if not _was_searched(review, scope):
        return False
    if not (sought := _sought_class(review)):
        return True
    tally = _tally(review, scope, sought)
    return bool(tally[_NO_CLASS] >= _MOST_UNNAMED * (tally.sum() - tally[sought.id]))


def _sought_class(review: ReviewView) -> CellClass | None:
    wanted = next(run.settings[SHARE_OF] for run in reversed(review.runs) if SHARE_OF in run.settings)
    return class_named(review.classes, wanted)


def _tally(review: ReviewView, scope: BaseGeometry, sought: CellClass) -> NDArray:
    """The nucleated cells by class id."""
    contents = review.contents
    search = _Search(sought.id, tuple(run.id for run in review.runs if sought.id not in run.class_ids))
    inside, crossed = (
        [_census(contents, key, search) for key in keys] for keys in split_by_shape(contents.ground, scope)
    )
    class_ids = [each.class_ids for each in inside] + [each.class_ids[holds(scope, each.centres)] for each in crossed]
    tally = np.bincount(np.concatenate([np.zeros(0, int), *class_ids]), minlength=max(contents.classes) + 1)
    tally[[each.id for each in review.classes if not each.counted and each != sought]] = 0
    return tally


def pooled_share(shares: Sequence[Share]) -> Share | None:
    alike = [each for each in shares if name_key(each.class_name) == name_key(shares[0].class_name)]
    if not alike:
        return None
    return Share.of(alike[0].class_name, sum(each.cells for each in alike), sum(each.nucleated for each in alike))


def _census(contents: Contents, key: int, search: _Search) -> _Census:
    """Buckets and patches never change, so a square is worked out again only after an edit in it or next to it."""
    patch, buckets = contents.ground[key], [contents.cells.buckets.get(key + step) for step in _AROUND]
    known = _censuses.get(patch)
    if known is None or known.search != search or any(map(is_not, known.buckets, buckets)):
        own = search.among(contents.cells.buckets.get(key, CellColumns.empty()).columns)
        own = own.take(holds(patch.analysed, own.centres) & ~touches_edge(own, contents.slide.box))
        others = _uncovered(patch.nucleated, search.among(CellColumns.concatenate([each for each in buckets if each])))
        class_ids = np.append(own.class_ids, np.full(len(others), _NO_CLASS))
        known = _censuses[patch] = _Census(buckets, search, np.concatenate([own.centres, others]), class_ids)
    return known


def _uncovered(discs: NDArray, cells: CellColumns) -> NDArray:
    """The centres of the discs that neither lie in their nearest cell nor hold it."""
    from scipy.spatial import KDTree

    if not cells:
        return discs[:, :2]
    distances, nearest = KDTree(cells.centres, balanced_tree=False).query(discs[:, :2])
    return discs[distances > np.maximum(discs[:, 2], discs_of(cells.centres, cells.areas)[nearest, 2]), :2]
