"""Running the watershed again on the selection, with a slider and a live preview."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QWidget

from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.errors import CellsegError
from cellseg_desktop.geometry import Outlines
from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.options import options_bar
from cellseg_desktop.gui.editing.polygon_tools import ENTER
from cellseg_desktop.gui.editing.previews import draw_edit
from cellseg_desktop.gui.tool import Tool
from cellseg_desktop.gui.widgets import button, label, slider
from cellseg_desktop.review import Cells, Edit, Review
from cellseg_desktop.review.grid import grouped, keys_at
from cellseg_desktop.slides import Slide

_STEPS = 20
_NUDGES = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class Separating(Tool):
    name = "Separate again"
    tip = "Enter applies, Esc cancels."
    pans = True
    cursor = Qt.CursorShape.OpenHandCursor

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._cells = Cells.empty()
        self._preview: Edit | None = None
        self._previous: Tool = editor.window.tools.move_tool

    def options(self) -> QWidget:
        self.slider = slider("How readily cells split", 0, _STEPS, _STEPS // 2, lambda _: self._ask())
        self.slider.setFixedWidth(170)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The arrow keys move it from the view.
        self.summary = label()
        self.summary.setMinimumWidth(110)
        buttons = button("Apply", self._apply, "primary"), button("Cancel", self._leave)
        return options_bar(label("Join", "muted"), self.slider, label("Split", "muted"), self.summary, *buttons)

    def begin(self, cells: Cells) -> None:
        tools = self._editor.window.tools
        self._previous = self._previous if tools.current is self else tools.current
        tools.pick(self)
        self._cells = cells
        self._editor.document.select()
        self.summary.setText("Working…")
        self._ask()

    def cancel(self) -> None:
        self._cells, self._preview = Cells.empty(), None

    def claims(self, event: QKeyEvent) -> bool:
        return event.key() in (Qt.Key.Key_Escape, *ENTER, *_NUDGES)

    def key(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self._apply()
        elif event.key() == Qt.Key.Key_Escape:
            self._leave()
        else:
            self.slider.setValue(self.slider.value() + _NUDGES[Qt.Key(event.key())])

    def paint(self, painter: QPainter, pixel: float) -> None:
        if self._preview:
            draw_edit(painter, self._preview, self._editor.document.classes, pixel)

    def _work(self) -> partial[Edit]:
        editor, splitting = self._editor, self.slider.value() / _STEPS
        model = editor.window.counter.model_name
        return partial(_separated, editor.review, editor.document.slide, model, self._cells, splitting)

    def _ask(self) -> None:
        self._editor.run(self._work(), partial(self._show, self._cells), key=self)

    def _show(self, cells: Cells, edit: Edit) -> None:
        if cells is self._cells:
            self._preview = edit
            after = len(cells) - len(edit.removed) + len(edit.added)
            self.summary.setText(f"{len(cells)} → {number_of(after, 'cell')}")
            self._editor.view.update()

    def _apply(self) -> None:
        # Worked out again, since the preview may lag behind the slider or a count.
        self._editor.run(self._work(), self._editor.apply_made)
        self._editor.window.tools.pick(self._previous)

    def _leave(self) -> None:
        self._editor.document.select(self._editor.review.columns_with(self._cells.ids).ids)
        self._editor.window.tools.pick(self._previous)


def _separated(review: Review, slide: Slide, model: str | None, cells: Cells, splitting: float) -> Edit:
    from cellseg_desktop.jobs.probe import find_cells_in
    from cellseg_desktop.review.editing.flooding import separate_again

    found = []
    # Without the model, which may no longer be installed, clumps are divided by their shape alone.
    with suppress(CellsegError):
        for rows in grouped(keys_at(cells.centres)).values() if model else ():
            found.append(find_cells_in(review, slide, model or "", cells.take(rows).box, splitting).result().outlines)
    return separate_again(review, cells, splitting, Outlines.concatenate(found))
