"""Tools whose gesture is the path of one drag."""

from math import dist

from PySide6.QtGui import QPainter

from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.previews import circle, draw_edit, path_through
from cellseg_desktop.gui.tool import Pointer, Tool
from cellseg_desktop.gui.view.paths import draw_guide
from cellseg_desktop.gui.view.slide_view import Point
from cellseg_desktop.review import Edit
from cellseg_desktop.review.editing.placing import Refusal

CLICK_SLACK = 4  # screen pixels that the mouse may slip in a click


class StrokeTool(Tool):
    """`edit` says what the stroke so far would do. It is shown while dragging, and saved on release."""

    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.path: list[Point] = []
        self.start = Pointer(0, 0, 1)
        self.preview: Edit | None = None
        self._previewed: object = None

    def edit(self) -> Edit:
        raise NotImplementedError

    @property
    def is_click(self) -> bool:
        return all(dist(point, self.start.point) <= CLICK_SLACK * self.start.pixel for point in self.path)

    def cancel(self) -> None:
        self.path, self.preview = [], None

    def press(self, pointer: Pointer) -> None:
        self.start, self.path = pointer, [pointer.point]
        self.follow()

    def move(self, pointer: Pointer) -> None:
        if self.path and pointer.dragging:
            self.path.append(pointer.point)
            self.follow()

    def release(self, pointer: Pointer) -> None:
        if self.path:
            if pointer.point != self.path[-1]:
                self.path.append(pointer.point)
            try:
                self.finish()
            finally:
                self.path, self.preview = [], None

    def follow(self) -> None:
        self._previewed = self._situation()
        try:
            self.preview = self.edit()
        except Refusal:
            self.preview = None

    def finish(self) -> None:
        if self.preview and self._previewed == self._situation():
            self.editor.apply_made(self.preview)
        else:
            self.editor.apply(self.edit)

    def _situation(self) -> object:
        """All that a preview depends on."""
        editor = self.editor
        return editor.review.contents, editor.manner, editor.brush_size, len(self.path)

    def paint(self, painter: QPainter, pixel: float) -> None:
        if self.preview:
            draw_edit(painter, self.preview, self.editor.document.classes, pixel)
        self.paint_guide(painter, pixel)

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        draw_guide(painter, path_through(self.path))


class RoundTool(StrokeTool):
    """One with a circle around the pointer, which keeps its size on screen."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._hovering: Pointer | None = None
        editor.view.hovered.connect(self._hover)

    @property
    def screen_radius(self) -> float:
        return self.editor.brush_size / 2

    @property
    def radius(self) -> float:
        return self._radius_at(self.start.pixel)

    def _radius_at(self, pixel: float) -> float:
        """In slide pixels. It always covers the middle of one."""
        return max(self.screen_radius * pixel, 0.71)

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        if self._hovering:
            radius = self.radius if self.path else self._radius_at(pixel)
            draw_guide(painter, circle(self._hovering.point, radius))

    def _hover(self, pointer: Pointer | None) -> None:
        self._hovering = pointer
        if pointer is None:
            self.editor.view.update()
