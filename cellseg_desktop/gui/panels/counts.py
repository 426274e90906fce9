"""The counts panel: every class's count, share and density, for the slide, the view, the case or a region."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QComboBox, QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from cellseg_desktop.analysis.count_wording import (
    amount_text,
    area_text,
    left_out_text,
    partial_text,
    share_cautions,
    share_sentence,
    share_text,
)
from cellseg_desktop.analysis.counts import MM2, Counts, count_classes
from cellseg_desktop.analysis.differential import is_marrow
from cellseg_desktop.gui.background import in_turn
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.widgets import Notice, action_button, column, empty_state, framed, label, row, swatch
from cellseg_desktop.review.regions import MASK_NAMES

SLIDE, VIEW, CASE = "slide", "view", "case"
_PERCENT, _DENSITY = 2, 3
_AFTER_MOVE_MS = 80
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def install(window: MainWindow) -> None:
    window.add_panel("Counts", CountsPanel(window), upper=True)


class CountsPanel(QWidget):
    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self._document, self._view, self._counter = window.document, window.view, window.counter
        self.scope = QComboBox()
        self.scope.setAccessibleName("What to count in")
        self.scope.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.scope.setMinimumContentsLength(12)
        self.scope.currentIndexChanged.connect(self._recount)
        self.total = label(role="title")
        self.table = _table()
        self.share = label(wrap=True)
        self.warning, self.footnote = Notice(), label(role="muted", wrap=True)
        heading = row(self.total, label("cells", "muted"), None, self.scope, spacing=6)
        results = column(heading, self.share, self.warning, self.table, self.footnote)
        results.setStretchFactor(self.table, 1)
        self._results = framed(results)
        self.advice = label(role="muted", wrap=True)
        start = action_button(window.action_list.named("Count the slide"))
        self._empty = empty_state("No cells yet", self.advice, start)
        self.setLayout(column(self._results, self._empty, margin=12))
        self._after_move = QTimer(self, singleShot=True, interval=_AFTER_MOVE_MS)
        self._after_move.timeout.connect(self._recount)
        window.view.moved.connect(self._follow_view)
        window.document.opened.connect(self._start_afresh)
        window.document.changed.connect(self._refresh)
        window.counter.progressed.connect(self._advise)
        window.counter.finished.connect(self._advise)

    def _start_afresh(self) -> None:
        # Numbers from the last slide must never stand beside this one.
        self.table.clear()
        for line in (self.total, self.footnote):
            line.clear()
        self.share.hide()
        self.warning.hide()
        if isinstance(self.scope.currentData(), int):
            with QSignalBlocker(self.scope):
                self.scope.setCurrentIndex(0)

    def _follow_view(self) -> None:
        if self.scope.currentData() == VIEW and not self._after_move.isActive():
            self._after_move.start()

    def _refresh(self) -> None:
        document = self._document
        if not document.is_open:
            return
        is_empty = not any(review.runs or review.cell_count for review in document.case.reviews)
        self._empty.setVisible(is_empty)
        self._results.setVisible(not is_empty)
        self._advise()
        self._list_scopes()
        self._recount()

    def _advise(self) -> None:
        if self._counter.running:
            self.advice.setText("Counting… The cells appear as they are found.")
        elif self._document.can_edit:
            self.advice.setText("Count the slide to find every cell, or try the model on the view first.")
        else:
            self.advice.setText("This review is read-only, so it cannot be counted here.")

    def _list_scopes(self) -> None:
        scopes: list[tuple[str, str | int]] = [("Whole slide", SLIDE), ("This view", VIEW)]
        if (pictures := len(self._document.case.reviews)) > 1:
            scopes.append((f"Case of {pictures}", CASE))
        regions = (each for each in self._document.review.regions if each.role not in MASK_NAMES)
        scopes += [(each.name, each.id) for each in regions if each.included and each.shape.area]
        if scopes != [(self.scope.itemText(index), self.scope.itemData(index)) for index in range(self.scope.count())]:
            with QSignalBlocker(self.scope):
                chosen = self.scope.currentData()
                self.scope.clear()
                for name, scope in scopes:
                    self.scope.addItem(name, scope)
                self.scope.setCurrentIndex(max(0, self.scope.findData(chosen)))

    def _recount(self) -> None:
        if self._document.is_open:
            scope, review = self.scope.currentData(), self._document.review
            areas = {VIEW: self._view.visible_box} | {each.id: each.shape for each in review.regions}
            source = self._document.case if scope == CASE else review
            self._document.run(
                partial(in_turn, lambda: (count_classes(source, areas.get(scope)), is_marrow(source))),
                lambda result: self._show(*result),
                key=self,
            )

    def _show(self, counts: Counts, has_differential: bool) -> None:
        self.total.setText(f"{counts.total:,}")
        scrolled = self.table.verticalScrollBar().value()
        self.table.clear()
        for each in counts.classes:
            share = share_text(counts, each)
            item = QTreeWidgetItem(self.table, [each.name, f"{each.count:,}", share, amount_text(each.density)])
            item.setIcon(0, swatch(each.cell_class.colour))
            for place in range(1, item.columnCount()):
                item.setTextAlignment(place, _RIGHT)
        self.table.headerItem().setText(_DENSITY, "per mm²" if counts.area_unit == MM2 else "per Mpx")
        # A differential leaves some cells out, so its percentages are the only ones shown.
        self.table.setColumnHidden(_PERCENT, has_differential or not (counts.share or len(counts.classes) > 1))
        self.table.verticalScrollBar().setValue(scrolled)
        self.share.setText(share_sentence(counts))
        self.share.setVisible(bool(self.share.text()))
        self.warning.say(" ".join(filter(None, (partial_text(counts), left_out_text(counts), *share_cautions(counts)))))
        self.footnote.setText(_footnote(counts, any(each.limits_counts for each in self._document.review.regions)))


def _table() -> QTreeWidget:
    table = QTreeWidget()
    table.setAccessibleName("Counts by class")
    table.setHeaderLabels(["Class", "Count", "%", ""])
    table.setRootIsDecorated(False)
    table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
    table.setMinimumHeight(84)
    table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
    table.header().setStretchLastSection(False)
    table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.header().setMinimumSectionSize(56)
    for place in range(1, table.columnCount()):
        table.headerItem().setTextAlignment(place, _RIGHT)
    return table


def _footnote(counts: Counts, has_regions: bool) -> str:
    if counts.area_unit is None:
        area = "No density: only some of these pictures have a pixel size."
    elif not counts.analysed_area:
        area = "No density: no tissue here has been analysed."
    else:
        advice = "" if counts.area_unit == MM2 else "; set a pixel size for mm²"
        area = f"{area_text(counts.analysed_area, counts.area_unit)} of tissue analysed{advice}."
    return f"{area} {counts.reviewed:,} reviewed.{' Limited by the regions.' if has_regions else ''}"
