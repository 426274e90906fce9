"""Cells bucketed by the grid square of their centres, and the searches that this makes cheap."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellseg_desktop.geometry import Box
from cellseg_desktop.review.cells import CellColumns, Cells
from cellseg_desktop.review.grid import grouped, keys_among

Choice = Callable[[CellColumns], NDArray]


class Homes:
    """The key of the square where each id was last seen."""

    def __init__(self) -> None:
        self._keys = np.zeros(1, np.int32)

    def record(self, key: int, sorted_ids: NDArray) -> None:
        if sorted_ids[-1] >= len(self._keys):
            self._keys = np.pad(self._keys, (0, sorted_ids[-1]))
        self._keys[sorted_ids] = key

    def of(self, ids: NDArray) -> NDArray[np.int32]:
        return self._keys.take(ids, mode="clip")


@dataclass(eq=False)
class Layer:
    """Once readers can see a layer, it is not changed again. Each bucket is in order of id and is never empty."""

    name: str
    buckets: dict[int, CellColumns]  # a bucket is `Cells` while its outlines are held in memory
    reach: int  # no cell extends further from its centre
    homes: Homes
    load: Callable[[str, int], Cells]

    def __len__(self) -> int:
        return sum(map(len, self.buckets.values()))

    def copy(self) -> "Layer":
        return replace(self, buckets=dict(self.buckets))

    def cells_of(self, key: int) -> Cells:
        bucket = self.buckets.get(key) or Cells.empty()
        return bucket if isinstance(bucket, Cells) else self.load(self.name, key)

    def keys_near(self, box: Box) -> list[int]:
        return keys_among(self.buckets, box.padded(self.reach))

    def columns(self, keys: Iterable[int], choose: Choice) -> CellColumns:
        buckets = (self.buckets[key] for key in keys)
        return CellColumns.concatenate([each.columns.take(choose(each)) for each in buckets])

    def cells(self, keys: Iterable[int], choose: Choice) -> Cells:
        buckets = (self.cells_of(key) for key in keys if choose(self.buckets[key]).any())
        return Cells.concatenate([each.take(choose(each)) for each in buckets])

    def columns_with(self, ids: ArrayLike) -> CellColumns:
        """In the order asked for, without the ids that are not here."""
        found = [self.buckets[key].columns.take(_rows(self.buckets[key], some)) for key, some in self._by_home(ids)]
        columns = CellColumns.concatenate(found)
        return columns.take(_order(columns, ids))

    def cells_with(self, ids: ArrayLike) -> Cells:
        buckets = ((self.cells_of(key), some) for key, some in self._by_home(ids))
        cells = Cells.concatenate([bucket.take(_rows(bucket, some)) for bucket, some in buckets])
        return cells.take(_order(cells, ids))

    def _by_home(self, ids: ArrayLike) -> Iterator[tuple[int, NDArray]]:
        wanted = np.asarray(ids, np.int64)
        return ((key, wanted[rows]) for key, rows in grouped(self.homes.of(wanted)).items() if key in self.buckets)


def _rows(bucket: CellColumns, ids: NDArray) -> NDArray[np.intp]:
    """Where a bucket holds these ids, for those that it does."""
    rows = np.searchsorted(bucket.ids, ids)
    inside = rows < len(bucket)
    return rows[inside][bucket.ids[rows[inside]] == ids[inside]]


def _order(cells: CellColumns, ids: ArrayLike) -> NDArray[np.intp]:
    by_id = np.argsort(cells.ids)
    return by_id[_rows(cells.columns.take(by_id), np.asarray(ids, np.int64))]
