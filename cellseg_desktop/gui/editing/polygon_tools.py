"""Drawing an outline by clicks or freehand, and redrawing part of one."""

from math import dist

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QWidget

from cellseg_desktop.gui.editing.editor import REACH, Editor
from cellseg_desktop.gui.editing.options import ClassChooser, options_bar, switch
from cellseg_desktop.gui.editing.previews import draw_handles, path_through
from cellseg_desktop.gui.editing.stroke_tool import CLICK_SLACK, StrokeTool
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.gui.view.paths import draw_guide
from cellseg_desktop.gui.view.slide_view import Point
from cellseg_desktop.review import Edit
from cellseg_desktop.review.editing.painting import draw_polygon
from cellseg_desktop.review.editing.reshaping import redraw

ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
BACK = Qt.Key.Key_Backspace, Qt.Key.Key_Delete


class CornersTool(StrokeTool):
    """Each click adds a corner and each drag a freehand run. An outline begun with a drag closes on release."""

    tip = "Click corners and press Enter, or drag around. Backspace takes a corner back."

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._presses: list[int] = []  # where in the path each began
        self._pointer: Point = (0.0, 0.0)

    @property
    def corners(self) -> list[Point]:
        return [*self.path, self._pointer]

    def cancel(self) -> None:
        super().cancel()
        self._presses = []

    def press(self, pointer: Pointer) -> None:
        if len(self.path) >= 3 and dist(pointer.point, self.path[0]) <= REACH * pointer.pixel:
            self._close()
            return
        self.start, self._pointer = pointer, pointer.point
        self._presses.append(len(self.path))
        self.path.append(pointer.point)

    def double_click(self, pointer: Pointer) -> None:
        if len(self.path) >= 3:
            self._close()

    def move(self, pointer: Pointer) -> None:
        self._pointer = pointer.point
        if self.path:
            is_freehand = len(self.path) > self._presses[-1] + 1
            if pointer.dragging and (is_freehand or dist(pointer.point, self.path[-1]) > CLICK_SLACK * pointer.pixel):
                self.path.append(pointer.point)
            self.follow()

    def release(self, pointer: Pointer) -> None:
        if len(self._presses) == 1 and len(self.path) >= 3:
            self._close()

    def claims(self, event: QKeyEvent) -> bool:
        return bool(self.path) and event.key() in (*ENTER, *BACK)

    def key(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self._close()
        else:
            del self.path[self._presses.pop() :]
            self.follow()

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        if self.path:
            draw_guide(painter, path_through(self.corners))
            draw_handles(painter, [self.path[index] for index in self._presses], pixel)

    def _close(self) -> None:
        self._pointer, self.preview = self.path.pop(), None
        try:
            self.finish()
        finally:
            self.cancel()


class Polygon(CornersTool):
    name, icon, shortcut = "Polygon", "mdi6.vector-polygon", "P"

    def options(self) -> QWidget:
        editor = self.editor
        return options_bar(ClassChooser(editor), switch(editor, "nucleus"), switch(editor, "paint_over"))

    def edit(self) -> Edit:
        return draw_polygon(self.editor.review, self.corners, self.editor.manner)


class Redraw(StrokeTool):
    name, icon, shortcut = "Redraw", "mdi6.draw", "T"
    tip = "Trace a new stretch of outline, from the old one back to it."

    def options(self) -> QWidget:
        return options_bar(switch(self.editor, "nucleus"), switch(self.editor, "paint_over"))

    def edit(self) -> Edit:
        editor = self.editor
        return redraw(editor.review, self.path, editor.manner, REACH * self.start.pixel, editor.document.selection)

    def finish(self) -> None:
        if self.is_click:
            self.editor.select_at(self.start)
        else:
            super().finish()
