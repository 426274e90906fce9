"""Where the gallery's headings and tiles lie, worked out for one screenful at a time."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from math import ceil

from PySide6.QtCore import QPoint, QRect

from cellseg_desktop.gui.gallery.sheet import Group, Sheet

MARGIN, GAP, HEADING, CAPTION = 14, 8, 40, 18


class Placing:
    """Positions are measured from the top of the whole gallery."""

    def __init__(self, sheet: Sheet, width: int, side: int) -> None:
        """Tiles are about `side` wide, and fill the width."""
        self._width, room = width, width - 2 * MARGIN + GAP
        self.columns = max(1, round(room / (side + GAP)))
        self.side = max(room // self.columns - GAP, side // 2)
        self.row_height = self.side + CAPTION + GAP
        self.groups = [group for group in sheet.groups if len(group)]
        self._starts = [group.start for group in self.groups]
        heights = (HEADING + self._rows_in(group) * self.row_height for group in self.groups)
        *self._tops, self.height = accumulate(heights, initial=0)

    def tile(self, place: int) -> QRect:
        """With its caption."""
        number, row, column = self._locate(place)
        top = self._tops[number] + HEADING + row * self.row_height
        return QRect(MARGIN + column * (self.side + GAP), top, self.side, self.side + CAPTION)

    def headings(self, top: int, bottom: int) -> Iterator[tuple[Group, QRect]]:
        """The topmost stays in sight until the next one pushes it away."""
        for group, start, end in self._spans(top, bottom):
            yield group, QRect(0, min(max(start, top), end - HEADING), self._width, HEADING)

    def places(self, top: int, bottom: int) -> list[int]:
        places: list[int] = []
        for group, start, _ in self._spans(top, bottom):
            first, last = (max(0, (edge - start - HEADING) // self.row_height) for edge in (top, bottom))
            places += range(group.start, group.stop)[first * self.columns : (last + 1) * self.columns]
        return places

    def place_at(self, point: QPoint) -> int | None:
        return next((place for place in self.places(point.y(), point.y()) if self.tile(place).contains(point)), None)

    def group_at(self, point: QPoint) -> Group | None:
        return next((group for group, _, _ in self._spans(point.y(), point.y())), None)

    def rows_away(self, place: int, rows: int) -> int:
        """The tile so many rows below, or above, across the headings."""
        number, row, column = self._locate(place)
        row += rows
        while row < 0 and number > 0:
            number -= 1
            row += self._rows_in(self.groups[number])
        while row >= self._rows_in(self.groups[number]) and number + 1 < len(self.groups):
            row -= self._rows_in(self.groups[number])
            number += 1
        group = self.groups[number]
        return min(group.start + min(max(row, 0), self._rows_in(group) - 1) * self.columns + column, group.stop - 1)

    def groups_away(self, place: int, groups: int) -> int:
        """The first tile of a later or an earlier group."""
        return self._starts[min(max(self._locate(place)[0] + groups, 0), len(self._starts) - 1)]

    def _locate(self, place: int) -> tuple[int, int, int]:
        number = bisect_right(self._starts, place) - 1
        return number, *divmod(place - self._starts[number], self.columns)

    def _rows_in(self, group: Group) -> int:
        return ceil(len(group) / self.columns)

    def _spans(self, top: int, bottom: int) -> Iterator[tuple[Group, int, int]]:
        for group, start, end in zip(self.groups, self._tops, [*self._tops[1:], self.height], strict=False):
            if start <= bottom and end > top:
                yield group, start, end
