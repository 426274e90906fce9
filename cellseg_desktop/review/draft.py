"""A change in the making: a copy of the contents, and the transaction that saves it."""

from math import ceil
from sqlite3 import Connection

import numpy as np

from cellseg_desktop.geometry import Box
from cellseg_desktop.review.blobs import columns_blob, outlines_blob
from cellseg_desktop.review.cells import CellColumns, Cells
from cellseg_desktop.review.contents import Contents, Numbering
from cellseg_desktop.review.edit import Change
from cellseg_desktop.review.grid import check_on_grid, grouped, keys_at
from cellseg_desktop.review.layer import Layer
from cellseg_desktop.review.tables import write_differences

_MOST_BOXES = 64


class Draft:
    """Searching by id finds cells where they were before the draft, so do that first."""

    def __init__(self, database: Connection, before: Contents, numbering: Numbering, outline_memory: int) -> None:
        self.database, self.numbering = database, numbering
        self.before, self.contents = before, before.copy()
        self.touched: set[int] = set()  # keys of the squares where cells or marks changed
        self._outline_memory = outline_memory
        self._boxes: list[Box] = []

    def exchange(self, layer: Layer, leaving: CellColumns, arriving: Cells) -> dict[int, Cells]:
        """Take cells out of a layer and put others in. Returns those taken, whole, by square."""
        if not (leaving or arriving):
            return {}
        check_on_grid(arriving.bounds, "A cell")
        reach = np.abs(arriving.bounds - np.tile(arriving.centres, 2)).max(initial=0)
        layer.reach = max(layer.reach, ceil(reach) + 1)
        going, coming = grouped(keys_at(leaving.centres)), grouped(keys_at(arriving.centres))
        taken = {}
        for key in sorted(going.keys() | coming.keys()):
            cells = layer.cells_of(key)
            if key in going:
                chosen = np.isin(cells.ids, leaving.ids[going[key]])
                taken[key], cells = cells.take(chosen), cells.take(~chosen)
                self._mark_dirty(layer, taken[key])
            if key in coming:
                arrivals = arriving.take(coming[key])
                cells = Cells.concatenate([cells, arrivals])
                self._mark_dirty(layer, arrivals)
            self._put(layer, key, cells if (np.diff(cells.ids) > 0).all() else cells.take(np.argsort(cells.ids)))
        return taken

    def relabel(self, cells: CellColumns) -> None:
        """Store new columns for cells whose outlines stay as they are."""
        layer = self.contents.cells
        for key, rows in grouped(keys_at(cells.centres)).items():
            bucket, some = layer.buckets[key], cells.columns.take(rows)
            layer.buckets[key] = bucket.updated(np.searchsorted(bucket.ids, some.ids), some)
            self._write(layer.name, key, columns_blob(layer.buckets[key]))
            self._mark_dirty(layer, some)
            self.touched.add(key)

    def write(self) -> None:
        write_differences(self.database, self.before, self.contents, self.numbering)

    def publish(self) -> Change:
        """Once the transaction is committed: let cells be found by id, and say what changed."""
        old, new = self.before, self.contents
        for layer in (new.cells, new.marks):
            for key in self.touched & layer.buckets.keys():
                layer.homes.record(key, layer.buckets[key].ids)
        return Change(
            tuple(self._boxes) if len(self._boxes) <= _MOST_BOXES else (Box.spanning(self._boxes),),
            classes=old.classes != new.classes,
            regions=old.regions != new.regions,
            details=(old.details, old.slide) != (new.details, new.slide),
            runs=old.runs != new.runs,
        )

    def _mark_dirty(self, layer: Layer, cells: CellColumns) -> None:
        if layer is self.contents.cells:
            self._boxes.append(cells.box)

    def _put(self, layer: Layer, key: int, cells: Cells) -> None:
        self.touched.add(key)
        self.contents.outline_bytes -= layer.buckets.pop(key, CellColumns.empty()).outline_bytes
        if not cells:
            for table in (layer.name, f"{layer.name}_outlines"):
                self.database.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
            return
        self._write(layer.name, key, columns_blob(cells))
        self._write(f"{layer.name}_outlines", key, outlines_blob(cells))
        layer.buckets[key] = cells if self.contents.outline_bytes < self._outline_memory else cells.columns
        self.contents.outline_bytes += layer.buckets[key].outline_bytes

    def _write(self, table: str, key: int, blob: bytes) -> None:
        # An update of the same length writes only the pages that differ, which REPLACE would not.
        upsert = f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET data = excluded.data"
        self.database.execute(upsert, (key, blob))
