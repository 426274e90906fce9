"""Tools whose whole gesture is one drag, from a start to an end."""

from collections.abc import Callable
from math import dist

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPainterPath

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.tool import Pointer, Tool
from cellseg_desktop.gui.view.paths import draw_guide
from cellseg_desktop.gui.view.slide_view import Point

_SHORTEST_DRAG = 5  # screen pixels


class DragTool(Tool):
    _start: Point | None = None
    _end: Point = (0.0, 0.0)

    def preview(self, start: Point, end: Point) -> QPainterPath:
        raise NotImplementedError

    def finish(self, start: Point, end: Point) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        self._start = None

    def press(self, pointer: Pointer) -> None:
        self._start = self._end = pointer.point

    def move(self, pointer: Pointer) -> None:
        self._end = pointer.point

    def release(self, pointer: Pointer) -> None:
        start, self._start = self._start, None
        if start is not None and dist(start, pointer.point) >= _SHORTEST_DRAG * pointer.pixel:
            self.finish(start, pointer.point)

    def paint(self, painter: QPainter, pixel: float) -> None:
        if self._start is not None:
            draw_guide(painter, self.preview(self._start, self._end))


class OneDragTool(DragTool):
    """A tool that a command hands over for a single drag. Escape puts it down unused."""

    def __init__(self, put_down: Callable[[], None]) -> None:
        self.put_down = put_down

    def claims(self, event: QKeyEvent) -> bool:
        return event.key() == Qt.Key.Key_Escape

    def key(self, event: QKeyEvent) -> None:
        self.put_down()


class BoxTool(OneDragTool):
    """One rectangle, cut to the slide."""

    def __init__(self, window: MainWindow, name: str, tip: str, drawn: Callable[[Box], object]) -> None:
        super().__init__(window.tools.put_down)
        self.name, self.tip = name, tip
        self._document, self._drawn = window.document, drawn

    def preview(self, start: Point, end: Point) -> QPainterPath:
        path = QPainterPath()
        path.addRect(QRectF(QPointF(*start), QPointF(*end)))
        return path

    def finish(self, start: Point, end: Point) -> None:
        (left, right), (top, bottom) = (sorted(pair) for pair in zip(start, end, strict=True))
        box = Box.around(left, top, right, bottom).intersection(self._document.slide.box)
        if box.area:
            self.put_down()
            self._drawn(box)
