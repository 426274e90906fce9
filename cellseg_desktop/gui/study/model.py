"""The folder's images as rows, for the pictures and the table alike."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal

from cellseg_desktop.analysis.study import DETAILS, Entry, Stage, detail_from_text
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.study.batch import Queue
from cellseg_desktop.gui.study.folder import Folder
from cellseg_desktop.review.edits import CASE_DETAILS, PIXEL_SIZE
from cellseg_desktop.slides.formats import natural_order

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_NO_PARENT = QModelIndex()
_FIXED = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _FIXED | Qt.ItemFlag.ItemIsEditable
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class Column(NamedTuple):
    title: str
    width: int
    value: Callable[[Entry], str | int | None]
    detail: str = ""  # that editing it sets
    alignment: Qt.AlignmentFlag = _LEFT


class Status(NamedTuple):
    text: str
    ink: str  # a colour of the theme
    share: float | None = None  # of a count that is running
    cause: str = ""


class StudyModel(QAbstractTableModel):
    refused = Signal(object)  # the error, when what was typed is no pixel size

    def __init__(self, folder: Folder, queue: Queue) -> None:
        super().__init__(folder)
        self._folder, self._queue = folder, queue
        self.paths: list[Path] = []
        self._words: list[str] = []
        self._order = 0, Qt.SortOrder.AscendingOrder
        self._own_columns = [
            Column("Image", 220, lambda entry: folder.name_of(entry.path)),
            Column("State", 120, lambda entry: self.status_of(entry).text),
            *(Column(DETAILS[key], _width_of(key), partial(Entry.text_of, detail=key), key) for key in DETAILS),
            Column("Cells", 70, lambda entry: entry.total if self._counts(entry) else None, alignment=_RIGHT),
            Column("Left out", 70, lambda entry: entry.left_out or None, alignment=_RIGHT),
            Column("In the case", 135, self._case_total, alignment=_RIGHT),
        ]
        self.columns = self._own_columns
        folder.opened.connect(self._arrange)
        folder.changed.connect(self._follow_folder)

    def entry(self, index: Index) -> Entry:
        return self._folder.entries[self.paths[index.row()]]

    def status_of(self, entry: Entry) -> Status:
        if progress := self._queue.progress.get(entry.path):
            share = progress.done / progress.total if progress.total else 0
            return Status(f"Counting {share:.0%}", "accent", share)
        if entry.path in self._queue.waiting:
            return Status("Waiting", "muted")
        if entry.stage == Stage.NEW and self._queue.has_counted(entry.path):  # and its review is yet to be read
            return Status("Counting 100%", "accent", 1)
        if original := self._folder.overview.originals.get(entry.path):
            return Status("Copy", "warning", cause=f"The same picture as {original.name}, which counts in its place.")
        if not entry.problem and (failure := self._queue.failure_of(entry.path)):
            return Status("Count failed", "warning", cause=failure)
        inks = {Stage.NEW: "muted", Stage.COUNTED: "text", Stage.REVIEWED: "accent"}
        return Status(entry.stage.value, inks.get(entry.stage, "warning"), cause=entry.problem)

    def cells_text(self, entry: Entry) -> str:
        is_known = self._counts(entry) and entry.path not in self._queue.waiting
        return number_of(entry.total, "cell") if is_known and entry.total is not None else ""

    def show_only(self, text: str) -> None:
        """The images whose name, state or details hold all of these words."""
        self._words = text.casefold().split()
        self._arrange()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = max(column, 0), order
        self._arrange()

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.paths)

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        return (
            column.title if role == Role.DisplayRole else column.alignment if role == Role.TextAlignmentRole else None
        )

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _EDITABLE if self.columns[index.column()].detail else _FIXED

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role in (Role.DisplayRole, Role.EditRole):
            entry = self.entry(index)
            self._folder.hurry(entry.path)
            value = self.columns[index.column()].value(entry)
            return f"{value:,}" if isinstance(value, int) else value
        if role == Role.TextAlignmentRole:
            return self.columns[index.column()].alignment
        return self._tip(self.entry(index)) if role == Role.ToolTipRole else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        entry, detail = self.entry(index), self.columns[index.column()].detail
        if value == entry.text_of(detail):
            return False
        try:
            if cause := entry.problem or (not self._counts(entry) and self.status_of(entry).cause):
                raise CellsegError(cause)
            self._folder.set_details({entry.path: {detail: detail_from_text(detail, value)}})
        except CellsegError as error:
            self.refused.emit(error)
            return False
        return True

    def _counts(self, entry: Entry) -> bool:
        return entry.path not in self._folder.overview.originals

    def _case_total(self, entry: Entry) -> str:
        members = self._folder.overview.cases.get(entry.case, []) if entry.case and self._counts(entry) else []
        totals = [each.total for each in members if each.total is not None]
        if not totals:
            return ""
        whole = sum(each.stage in (Stage.COUNTED, Stage.REVIEWED) for each in members) == len(members)
        return f"{sum(totals):,} in {number_of(len(members), 'image')}" if whole else f"{sum(totals):,} so far"

    def _class_count(self, key: str, entry: Entry) -> int | None:
        return entry.class_counts.get(key) if entry.total is not None and self._counts(entry) else None

    def _tip(self, entry: Entry) -> str:
        counts = (f"{entry.class_names[key]}: {count:,}" for key, count in entry.class_counts.items() if count)
        lines = self._folder.name_of(entry.path), self.status_of(entry).cause, entry.text_of("comment"), *counts
        return f"<qt>{'<br>'.join(escape(line) for line in lines if line)}</qt>"

    def _matches(self, entry: Entry) -> bool:
        texts = self._folder.name_of(entry.path), self.status_of(entry).text, *map(entry.text_of, CASE_DETAILS)
        text = " ".join(texts).casefold()
        return all(word in text for word in self._words)

    def _arrange(self) -> None:
        """Only when asked, so that no row moves while it is being worked on."""
        column, order = self._order
        value_of = self.columns[column if column < len(self.columns) else 0].value
        entries = [each for each in self._folder.entries.values() if not self._words or self._matches(each)]
        if column:
            entries.sort(key=lambda entry: natural_order(str(value_of(entry) or "").replace(",", "")))
        self.beginResetModel()
        self.paths = [entry.path for entry in entries][:: 1 if order == Qt.SortOrder.AscendingOrder else -1]
        self.columns = self._own_columns + self._class_columns()
        self.endResetModel()

    def _class_columns(self) -> list[Column]:
        names = self._folder.overview.class_names
        return [Column(name, 90, partial(self._class_count, key), alignment=_RIGHT) for key, name in names.items()]

    def _follow_folder(self) -> None:
        titles = {column.title for column in self.columns[len(self._own_columns) :]}
        if new := [column for column in self._class_columns() if column.title not in titles]:
            self.beginInsertColumns(_NO_PARENT, len(self.columns), len(self.columns) + len(new) - 1)
            self.columns = self.columns + new
            self.endInsertColumns()


def _width_of(detail: str) -> int:
    return 65 if detail == PIXEL_SIZE else 90
