"""What a person decides about the cells that are selected in the gallery."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint

from cellseg_desktop.gui.editing.class_keys import class_edit
from cellseg_desktop.gui.gallery.class_picker import ClassPicker
from cellseg_desktop.gui.gallery.grid import CellGrid
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.review import CellClass, CellColumns, Edit, Review
from cellseg_desktop.review.edits import confirm_cells, delete_cells

_MOST_AT_ONCE = 2000  # more cells than this are saved off the event loop


class Verdicts:
    """Each is one undo step for the whole case, and moves on to the next cell to confirm."""

    def __init__(self, window: MainWindow, grid: CellGrid) -> None:
        self._window, self._grid = window, grid

    def confirm(self) -> None:
        self._decide(self._grid.selection, lambda _, cells: confirm_cells(cells))

    def confirm_class(self) -> None:
        group = self._grid.sheet.group_of(self._grid.current)
        self._decide(np.arange(group.start, group.stop), lambda _, cells: confirm_cells(cells))

    def delete(self) -> None:
        self._decide(self._grid.selection, lambda _, cells: delete_cells(cells))

    def reclassify(self, cell_class: CellClass) -> None:
        self._decide(self._grid.selection, lambda review, cells: class_edit(review, cells, cell_class))

    def offer_classes(self, position: QPoint | None = None) -> None:
        """At this place in the grid, or at the current cell."""
        grid = self._grid
        if not len(grid.sheet):
            return
        at_cell = grid.placing.tile(grid.current).topRight() - QPoint(-4, grid.verticalScrollBar().value())
        on_screen = grid.viewport().mapToGlobal(at_cell if position is None else position)
        ClassPicker(self._window, self.reclassify).show_at(on_screen)

    def _decide(self, places: NDArray, edit_for: Callable[[Review, CellColumns], Edit]) -> None:
        if not len(places):
            return
        grid, document, sheet = self._grid, self._window.document, self._grid.sheet
        ids, case = sheet.ids_by_review(places), document.case

        def edits() -> dict[Review, Edit]:
            return {review: edit_for(review, review.columns_with(own)) for review, own in ids.items()}

        sheet.pending[places] = False
        following = sheet.next_pending(grid.current if len(places) == 1 else int(places[0]))
        grid.select(min(int(places[-1]) + 1, len(sheet) - 1) if following is None else following)
        if len(places) > _MOST_AT_ONCE:
            document.save_in_background(lambda: case.apply(edits()))
        else:
            document.apply_to_case(edits())
