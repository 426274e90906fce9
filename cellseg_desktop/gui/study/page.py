"""The study page: a folder's images, as pictures or as a table."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractItemView,
    QButtonGroup,
    QLineEdit,
    QListView,
    QStackedWidget,
    QTableView,
    QToolButton,
    QWidget,
)

from cellseg_desktop.analysis.study import Stage
from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.gui.settings import recall, remember
from cellseg_desktop.gui.study.batch import Queue
from cellseg_desktop.gui.study.cards import Card, NameCell, StateCell
from cellseg_desktop.gui.study.folder import Folder
from cellseg_desktop.gui.study.model import Index, StudyModel
from cellseg_desktop.gui.study.steps import advice_for
from cellseg_desktop.gui.study.thumbnails import Thumbnails
from cellseg_desktop.gui.theme import icon
from cellseg_desktop.gui.widgets import BAR_HEIGHT, column, framed, hint, label, named, row

_ROW_HEIGHT = 38
_HINT = "Enter opens an image, and Page Down the next"
_WHOLE_ROWS = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows
_Trigger = QAbstractItemView.EditTrigger


class StudyPage(QWidget):
    chosen = Signal(object)  # the path of an image to open
    scope_changed = Signal()

    def __init__(self, folder: Folder, queue: Queue) -> None:
        super().__init__()
        self._folder = folder
        self.model, self.thumbnails = StudyModel(folder, queue), Thumbnails(self)
        self.pictures, self.table = named(QListView(), "Pictures"), named(QTableView(), "Table")
        self._views = QStackedWidget()
        self._set_up_views()
        self._lay_out()
        for changed in (folder.changed, queue.changed, self.thumbnails.arrived):
            changed.connect(self._repaint)
        folder.opened.connect(self._follow_opened)
        folder.changed.connect(self._summarise)
        self.model.modelReset.connect(self._summarise)
        self.model.modelReset.connect(self.scope_changed)
        self.table.selectionModel().selectionChanged.connect(self.scope_changed)
        self.table.horizontalHeader().sectionCountChanged.connect(self._size_columns)
        self.model.columnsInserted.connect(self._select_whole_rows)
        self._size_columns(0, self.model.columnCount())

    @property
    def selected(self) -> list[Path]:
        spans = self.table.selectionModel().selection()
        rows = {number for span in spans.toList() for number in range(span.top(), span.bottom() + 1)}
        return [self.model.paths[number] for number in sorted(rows)]

    @property
    def scope(self) -> list[Path]:
        """What is counted and reported. One selected image is only where the user happens to be."""
        return selected if len(selected := self.selected) > 1 else self.model.paths

    def reviews_to_report(self) -> tuple[list[Path], list[Path]]:
        """The reviews, and the pictures that have none to give."""
        if not self._folder.is_read or self._folder.unsaved:
            raise CellsegError(
                "The folder is still being read or saved, so a report would lack part of it. Try again soon."
            )
        entries = self._folder.usable(self.scope)
        reviews = {each.path: each.review for each in entries if each.review and (each.case or each.total is not None)}
        copies = self._folder.overview.originals
        return list(reviews.values()), [path for path in self.scope if path not in reviews and path not in copies]

    def add_commands(self, buttons: Sequence[QWidget], on_right_click: Sequence[QAction]) -> None:
        for button in buttons:
            self._bar.addWidget(button)
        for view in (self.pictures, self.table):
            view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
            view.addActions(on_right_click)

    def go_to(self, path: Path) -> None:
        if path in self.model.paths:
            self.table.selectionModel().setCurrentIndex(self.model.index(self.model.paths.index(path), 0), _WHOLE_ROWS)

    def _set_up_views(self) -> None:
        pictures, table = self.pictures, self.table
        for view in (pictures, table):
            view.setModel(self.model)
            view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
            view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
            view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
            view.activated.connect(self._activate)
            self._views.addWidget(view)
        pictures.setSelectionModel(table.selectionModel())
        pictures.setProperty("role", "cards")
        pictures.setFlow(QListView.Flow.LeftToRight)
        pictures.setWrapping(True)
        pictures.setResizeMode(QListView.ResizeMode.Adjust)
        pictures.setUniformItemSizes(True)
        pictures.setItemDelegate(Card(self.model, self.thumbnails))
        pictures.verticalScrollBar().setSingleStep(_ROW_HEIGHT)
        table.setItemDelegateForColumn(0, NameCell(self.model, self.thumbnails))
        table.setItemDelegateForColumn(1, StateCell(self.model, self.thumbnails))
        table.setEditTriggers(_Trigger.DoubleClicked | _Trigger.EditKeyPressed | _Trigger.AnyKeyPressed)
        table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        # With the table's own, it would ask of every row whether each column is selected, each time that it is drawn.
        table.horizontalHeader().setSelectionModel(QItemSelectionModel(self.model, table))
        table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)

    def _lay_out(self) -> None:
        self.title, self.summary, self.advice = hint(role="heading"), hint(), label(wrap=True)
        self._advice_strip = framed(row(self.advice, margin=8), "advice")
        self.search = named(QLineEdit(placeholderText="Search"), "Search names, states and details")
        self.search.setFixedWidth(170)
        self.search.textChanged.connect(self.model.show_only)
        self.switches = QButtonGroup(self)
        self.switches.idToggled.connect(lambda number, checked: self._show_view(number) if checked else None)
        for number, (name, picture) in enumerate((("Pictures", "mdi6.view-module-outline"), ("Table", "mdi6.table"))):
            switch = QToolButton()
            switch.setText(name)
            switch.setIcon(icon(picture))
            switch.setCheckable(True)
            switch.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            self.switches.addButton(switch, number)
        self.switches.button(recall("study_view", 0)).setChecked(True)
        self._bar = row(self.search, *self.switches.buttons())
        self._bar.insertWidget(0, self.title, 1)
        self._bar.setContentsMargins(14, 0, 12, 0)
        bar = framed(self._bar, "bar")
        bar.setFixedHeight(BAR_HEIGHT)
        foot = row(label(_HINT, "muted"))
        foot.insertWidget(0, self.summary, 1)
        foot.setContentsMargins(14, 6, 14, 6)
        self.setLayout(column(bar, self._views, self._advice_strip, framed(foot, "panel"), spacing=0))

    def _show_view(self, number: int) -> None:
        view = (self.pictures, self.table)[number]
        self._views.setCurrentWidget(view)
        self.setFocusProxy(view)
        if self.isVisible():
            remember("study_view", number)
            view.setFocus()

    def _size_columns(self, old: int, new: int) -> None:
        for number in range(old, new):
            self.table.setColumnWidth(number, self.model.columns[number].width)

    def _select_whole_rows(self) -> None:
        selection = self.table.selectionModel()
        selection.select(selection.selection(), _WHOLE_ROWS)

    def _repaint(self) -> None:
        """Not `dataChanged`, which would also reset a cell that is being typed in."""
        for view in (self.pictures, self.table):
            view.viewport().update()

    def _activate(self, index: Index) -> None:
        if self.table.isVisible() and self.model.columns[index.column()].detail:
            if self.table.state() != QAbstractItemView.State.EditingState:
                self.table.edit(index)
        else:
            self.chosen.emit(self.model.paths[index.row()])

    def _follow_opened(self) -> None:
        self.search.clear()
        self.thumbnails.clear()

    def _summarise(self) -> None:
        folder, stages, shown = self._folder, self._folder.overview.stages, len(self.model.paths)
        parts = [f"{shown:,} of " * (shown < len(folder.entries)) + number_of(len(folder.entries), "image")]
        if stages[Stage.UNREAD]:
            parts.append(f"{stages[Stage.UNREAD]:,} still to read")
        if folder.unsaved:
            parts.append(f"{folder.unsaved:,} still to save")
        if cases := len(folder.overview.cases):
            parts.append(number_of(cases, "case"))
        parts += [f"{stages[stage]:,} {stage.lower()}" for stage in Stage if stage and stages[stage]]
        if copies := len(folder.overview.originals):
            parts.append(f"{copies:,} left out as {'a copy' if copies == 1 else 'copies'}")
        self.title.setText(folder.path.name if folder.path else "")
        self.setWindowTitle(self.title.text())
        self.advice.setText(advice_for(folder))
        self._advice_strip.setVisible(bool(self.advice.text()))
        self.summary.setText("  ·  ".join(parts))
