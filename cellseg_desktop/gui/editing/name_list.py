"""A list of named things, one of which is chosen, that can be renamed in place."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QMenu,
    QSizePolicy,
    QStyledItemDelegate,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

_ID = Qt.ItemDataRole.UserRole
_LONGEST_NAME = 200
_LEAST_HEIGHT = 84


class NameList(QTreeWidget):
    chosen = Signal(int)
    renamed = Signal(int, str)

    def __init__(self, title: str, headings: list[str]) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setHeaderLabels(headings)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        # The list scrolls by itself, so the buttons under it stay in sight.
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        policy.setVerticalStretch(1)
        self.setSizePolicy(policy)
        self.setMinimumHeight(_LEAST_HEIGHT)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.setItemDelegate(_Renamer(self))
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.itemDoubleClicked.connect(self.rename_chosen)
        self.currentItemChanged.connect(lambda item: self.chosen.emit(self.id_of(item)) if item else None)

    def id_of(self, item: QTreeWidgetItem) -> int:
        return item.data(0, _ID)

    def offer(self, menu: QMenu) -> None:
        """On a right click."""
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(lambda at: menu.popup(self.viewport().mapToGlobal(at)))

    def rename_chosen(self) -> None:
        if (item := self.currentItem()) and item.flags() & Qt.ItemFlag.ItemIsEditable:
            self.editItem(item, 0)

    def show_rows(self, rows: Sequence[tuple], chosen: int | None, editable: bool) -> list[QTreeWidgetItem]:
        """Each row is an id and its texts. Items are used again, so scrolling and typing are not disturbed."""
        items, current = [], QModelIndex()
        with QSignalBlocker(self):
            while self.topLevelItemCount() > len(rows):
                self.takeTopLevelItem(len(rows))
            for place, (number, *texts) in enumerate(rows):
                items.append(item := self.topLevelItem(place) or QTreeWidgetItem(self))
                item.setData(0, _ID, number)
                flag = Qt.ItemFlag.ItemIsEditable
                item.setFlags(item.flags() | flag if editable else item.flags() & ~flag)
                for column, text in enumerate(texts):
                    item.setText(column, text)
                if number == chosen:
                    current = self.indexFromItem(item)
            self.setCurrentIndex(current)
        return items


class _Renamer(QStyledItemDelegate):
    """Announces a typed name instead of showing it, since the review may refuse it."""

    def __init__(self, names: NameList) -> None:
        super().__init__(names)
        self._names = names

    def setModelData(self, field: QWidget, _: QAbstractItemModel, index: QModelIndex | QPersistentModelIndex) -> None:
        assert isinstance(field, QLineEdit)
        if field.isModified() and field.text() != index.data():
            field.setModified(False)
            self._names.renamed.emit(index.data(_ID), field.text()[:_LONGEST_NAME])
