"""The classes beside the gallery: their keys, what is left to confirm, and where cells are dropped."""

from collections.abc import Callable

from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from cellseg_desktop.gui.gallery.sheet import Group, Sheet
from cellseg_desktop.gui.widgets import swatch
from cellseg_desktop.review import CellClass

_NAME, _KEY, _CELLS, _PENDING = range(4)
_ROW = QSize(0, 24)


class ClassList(QTreeWidget):
    picked = Signal(object)  # a Group

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Classes")
        self.setHeaderLabels(["Class", "Key", "Cells", "Left"])
        self.headerItem().setToolTip(_PENDING, "Cells that are not yet confirmed")
        self.setRootIsDecorated(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        _align(self.headerItem())
        self._rows: list[Group | None] = []  # None for the line above the classes outside the denominator
        self._labels: list[tuple[str, str, str] | None] = []
        self.itemClicked.connect(self._pick)

    def show_sheet(self, sheet: Sheet, key_of: Callable[[CellClass], str]) -> None:
        outside = [group for group in sheet.groups if group.cell_class and not group.counted]
        self._rows = [*(group for group in sheet.groups if group.counted), *([None, *outside] if outside else [])]
        classes = (None if group is None else group.cell_class for group in self._rows)
        labels = [(each.name, key_of(each), each.colour) if each else None for each in classes]
        if labels != self._labels:
            self._labels = labels
            self.clear()
            for label in labels:
                self._add_row(label)
        for number, group in enumerate(self._rows):
            if group is not None and (item := self.topLevelItem(number)):
                pending = int(sheet.pending[group.places].sum())
                item.setText(_CELLS, f"{len(group):,}" if len(group) else "–")
                item.setText(_PENDING, f"{pending:,}" if pending else "✓" if len(group) else "")

    def mark(self, group: Group | None) -> None:
        self.clearSelection()
        if group is not None and group in self._rows and (item := self.topLevelItem(self._rows.index(group))):
            item.setSelected(True)

    def group_at(self, position: QPoint) -> Group | None:
        """At a place on the screen."""
        local = self.viewport().mapFromGlobal(position)
        number = self.indexAt(local).row() if self.viewport().rect().contains(local) else -1
        return self._rows[number] if number >= 0 else None

    def _add_row(self, label: tuple[str, str, str] | None) -> None:
        item = QTreeWidgetItem(self, list(label[:2]) if label else ["Not in the denominator"])
        item.setSizeHint(_NAME, _ROW)
        if label:
            item.setIcon(_NAME, swatch(label[2]))
            _align(item)
        else:
            item.setFlags(Qt.ItemFlag.NoItemFlags)
            item.setFirstColumnSpanned(True)

    def _pick(self, item: QTreeWidgetItem) -> None:
        if (group := self._rows[self.indexOfTopLevelItem(item)]) is not None:
            self.picked.emit(group)


def _align(item: QTreeWidgetItem) -> None:
    for column in (_KEY, _CELLS, _PENDING):
        item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
