"""Each cell's value in a label image. A cell that came from one keeps its value, at the end of its UUID."""

from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from cellseg_desktop.review import CellColumns, ReviewView

MAX_16_BIT, MAX_32_BIT = 2**16 - 1, 2**32 - 1
_PREFIX = UUID("6c616265-6c73-8000-8000-000000000000").bytes[:12]


def uuid_of_label(value: int) -> bytes:
    # The upper half of the range stays free for cells that are drawn later.
    return _PREFIX + value.to_bytes(4) if value <= MAX_32_BIT // 2 else b""


def came_from_labels(cells: CellColumns) -> NDArray[np.bool_]:
    return cells.uuids.astype(f"S{len(_PREFIX)}") == _PREFIX


class LabelValues:
    """Cells without a value of their own are numbered on from the highest, in order of id."""

    def __init__(self, review: ReviewView) -> None:
        cells = review.columns()
        cells = cells.take(np.argsort(cells.ids))
        own = np.ascontiguousarray(cells.uuids).view(">u4")[3::4].astype(np.int64) * came_from_labels(cells)
        firsts = np.unique(own, return_index=True)[1]
        self._ids, self._values = np.array(cells.ids), np.zeros_like(own)
        self._values[firsts] = own[firsts]
        lacking = self._values == 0
        self._values[lacking] = own.max(initial=0) + 1 + np.arange(lacking.sum())
        self.highest = int(self._values.max(initial=0))

    def of(self, cells: CellColumns) -> NDArray[np.int64]:
        return self._values[np.searchsorted(self._ids, cells.ids)]
