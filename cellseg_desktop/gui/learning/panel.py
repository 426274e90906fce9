"""The Learn panel: what there is to learn from, and the buttons that do it."""

from functools import partial

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.editing.name_list import NameList
from cellseg_desktop.gui.learning.classes import ClassLearner
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.widgets import action_button, button, column, label, row
from cellseg_desktop.review import Region, Review
from cellseg_desktop.review.editing.areas import delete_region
from cellseg_desktop.training.complete_regions import complete_regions

_CLASS_ADVICE = "Correct or confirm about ten cells of a class, and the model names the rest again."
_OUTLINE_ADVICE = "Correct every cell in a few small parts, 200 cells or so, and mark each part as complete."
_ALL_THE_ROOM = 100  # against the gap at the end, which is for when there is no list


class LearnPanel(QWidget):
    def __init__(
        self, window: MainWindow, learner: ClassLearner, learn: QAction, save: QAction, mark: QAction, train: QAction
    ) -> None:
        super().__init__()
        self._window, self._document = window, window.document
        self.regions = NameList("Complete regions", ["Complete region", "Cells"])
        self.regions.itemClicked.connect(self._go_to)
        self.regions.itemActivated.connect(self._go_to)
        self.regions.itemSelectionChanged.connect(self._enable_unmark)
        self.unmark = button("Unmark", lambda: self._chosen and self._document.apply(delete_region(self._chosen)))
        self._advice = label(_OUTLINE_ADVICE, "muted", wrap=True)
        cancel = button("Cancel", learner.cancel)
        cancel.hide()
        learner.changed.connect(lambda: cancel.setVisible(learner.running))
        layout = column(
            label(_CLASS_ADVICE, "muted", wrap=True),
            row(action_button(learn), cancel, action_button(save, "Save as model…"), None),
            self._advice,
            self.regions,
            row(action_button(mark, "Mark"), self.unmark, None, action_button(train), spacing=6),
            None,
            margin=12,
        )
        layout.setStretchFactor(self.regions, _ALL_THE_ROOM)
        layout.insertSpacing(2, 10)
        self.setLayout(layout)
        self._show([])
        self._document.changed.connect(self._refresh)

    @property
    def _chosen(self) -> Region | None:
        item = self.regions.currentItem()
        return self._document.review.contents.regions.get(self.regions.id_of(item)) if item else None

    def showEvent(self, _: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if not self._document.is_open:
            self._show([])
        elif self.isVisible():
            self._document.run(partial(_rows_of, self._document.review), self._show, key=self)

    def _show(self, rows: list[tuple]) -> None:
        item = self.regions.currentItem()
        self.regions.show_rows(rows, self.regions.id_of(item) if item else None, editable=False)
        self.regions.setVisible(bool(rows))
        self._advice.setVisible(not rows)
        self._enable_unmark()

    def _enable_unmark(self) -> None:
        self.unmark.setEnabled(self._document.can_edit and self._chosen is not None)

    def _go_to(self) -> None:
        if region := self._chosen:
            self._window.show_page(self._window.slide_page)
            self._window.view.show_box(Box.around(*region.shape.bounds))


def _rows_of(review: Review) -> list[tuple]:
    rows = []
    for region in complete_regions(review):
        cells = review.columns_in(region.shape)
        later = np.count_nonzero(cells.predicted)
        rows.append((region.id, region.name, f"{len(cells) - later:,}" + (f" + {later:,} to confirm" if later else "")))
    return rows
