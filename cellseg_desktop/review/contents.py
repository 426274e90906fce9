"""All of a review at one moment."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellseg_desktop.review.cells import CellColumns
from cellseg_desktop.review.classes import CellClass
from cellseg_desktop.review.ground import Patch
from cellseg_desktop.review.layer import Layer
from cellseg_desktop.review.regions import Region
from cellseg_desktop.review.runs import Run
from cellseg_desktop.review.slide_link import SlideLink


@dataclass(eq=False)
class Contents:
    """A change is made to a copy, which takes the place of the original once it is saved. So readers need no lock."""

    uuid: str
    slide: SlideLink
    authors: tuple[str, ...]
    cells: Layer
    marks: Layer  # outlines that a person deleted or moved away from, where no count may find a cell again
    ground: dict[int, Patch]
    classes: dict[int, CellClass]
    regions: dict[int, Region]
    runs: dict[int, Run]
    details: dict[str, Any]
    outline_bytes: int  # held in memory

    def has_classes_of(self, tables: Iterable[CellColumns]) -> bool:
        used = np.concatenate([np.zeros(0, np.int32), *(table.class_ids for table in tables)])
        return bool(np.isin(used, list(self.classes)).all())

    def copy(self) -> "Contents":
        tables: dict[str, Any] = {
            name: getattr(self, name).copy()
            for name in ("cells", "marks", "ground", "classes", "regions", "runs", "details")
        }
        return replace(self, **tables)


class Numbering:
    """Hands out ids. None is ever given twice, even after an undo or a failed save."""

    def __init__(self, used: dict[str, int]) -> None:
        self.used = used

    def next(self, kind: str, count: int = 1) -> int:
        """The first of `count` new ids."""
        first = self.used.get(kind, 0) + 1
        self.used[kind] = first + count - 1
        return first
