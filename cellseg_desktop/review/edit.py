"""An edit is a value, and so is the news that one was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cellseg_desktop.geometry import Box
from cellseg_desktop.review.cells import CellColumns, Cells
from cellseg_desktop.review.classes import CellClass
from cellseg_desktop.review.regions import Region


@dataclass(frozen=True, eq=False)
class Edit:
    """One gesture. An added cell that has the id of a removed one is that cell, reshaped.

    Any other is new. It keeps an id higher than any so far, such as a value from a label image.
    """

    label: str  # shown as "Undo Merge cells"
    removed: CellColumns = field(default_factory=CellColumns.empty)
    added: Cells = field(default_factory=Cells.empty)
    relabelled: CellColumns = field(default_factory=CellColumns.empty)  # new class, confidence, unsure and state
    classes: tuple[CellClass, ...] = ()  # added or changed
    removed_classes: tuple[CellClass, ...] = ()
    regions: tuple[Region, ...] = ()  # changed, or added when the id is NEW
    removed_regions: tuple[Region, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON by key; None removes one
    removed_marks: CellColumns = field(default_factory=CellColumns.empty)
    added_marks: Cells = field(default_factory=Cells.empty)  # the review fills this in

    @property
    def cell_tables(self) -> tuple[CellColumns, ...]:
        return self.removed, self.added, self.relabelled, self.removed_marks, self.added_marks

    @property
    def is_empty(self) -> bool:
        others = self.classes, self.removed_classes, self.regions, self.removed_regions, self.details
        return not any((*self.cell_tables, *others))


@dataclass(frozen=True)
class Change:
    """What has just changed in a review."""

    boxes: tuple[Box, ...] = ()  # around the cells that came, went or changed
    classes: bool = False
    regions: bool = False
    details: bool = False
    runs: bool = False  # also the analysed area

    @property
    def cells(self) -> bool:
        return bool(self.boxes)
