"""Brush, eraser and wand."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from math import dist

import shapely
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.gui.editing.editor import Editor
from cellseg_desktop.gui.editing.options import ClassChooser, labelled, options_bar, size_slider, switch
from cellseg_desktop.gui.editing.stroke_tool import RoundTool
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.gui.view.paths import path_of_shape
from cellseg_desktop.gui.view.slide_view import Point
from cellseg_desktop.gui.widgets import slider
from cellseg_desktop.review import Edit
from cellseg_desktop.review.editing import painting
from cellseg_desktop.review.editing.pieces import stroke_along, united
from cellseg_desktop.slides import Slide

_ERASED = QColor(255, 255, 255, 130)
_WAND_RADIUS, _WAND_SPACING = 64, 4  # screen pixels
_TOLERANCES, _USUAL_TOLERANCE = (2, 40), 12


class Brush(RoundTool):
    name, icon, shortcut = "Brush", "mdi6.brush", "B"
    tip = "Extends the cell that you start on. Alt erases."

    @property
    def erases(self) -> bool:
        return self.start.alt

    def options(self) -> QWidget:
        editor = self.editor
        switches = (switch(editor, setting) for setting in ("nucleus", "paint_over", "fill_holes"))
        return options_bar(ClassChooser(editor), size_slider(editor), *switches)

    def covered(self) -> BaseGeometry:
        return stroke_along(self.path, self.radius)

    def edit(self) -> Edit:
        return self.maker()(self.covered())

    def maker(self) -> Callable[[BaseGeometry], Edit]:
        """From the ground that this stroke covers to its edit."""
        make, editor = painting.erase if self.erases else painting.paint, self.editor
        return partial(make, editor.review, self.path, manner=editor.manner)

    def paint(self, painter: QPainter, pixel: float) -> None:
        if self.path and self.erases:
            painter.fillPath(path_of_shape(self.covered()), _ERASED)
        super().paint(painter, pixel)


class Eraser(Brush):
    name, icon, shortcut = "Eraser", "mdi6.eraser", "E"
    tip = "Trims the first cell that it meets. With Paint over, it trims them all."

    @property
    def erases(self) -> bool:
        return True

    def options(self) -> QWidget:
        return options_bar(size_slider(self.editor), switch(self.editor, "nucleus"), switch(self.editor, "paint_over"))


class Wand(Brush):
    """A brush that spreads over like colours. It reads the slide, so its shape comes from the background."""

    name, icon, shortcut = "Wand", "mdi6.auto-fix", "W"
    tip = "Click or drag to take in like colours. Alt erases."

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._tolerance = _USUAL_TOLERANCE
        self._covered: BaseGeometry = shapely.Polygon()

    @property
    def screen_radius(self) -> float:
        return _WAND_RADIUS

    def options(self) -> QWidget:
        editor = self.editor
        tolerance = slider("Tolerance", *_TOLERANCES, self._tolerance, partial(setattr, self, "_tolerance"))
        return options_bar(
            ClassChooser(editor), labelled(tolerance), switch(editor, "nucleus"), switch(editor, "paint_over")
        )

    def press(self, pointer: Pointer) -> None:
        self.start, self._covered = pointer, shapely.Polygon()
        self._spread = cache(partial(_spread, self.editor.document.slide, self.radius, self._tolerance))
        super().press(pointer)

    def move(self, pointer: Pointer) -> None:
        if self.path and dist(pointer.point, self.path[-1]) >= _WAND_SPACING * pointer.pixel:
            super().move(pointer)

    def covered(self) -> BaseGeometry:
        return self._covered

    def follow(self) -> None:
        self.editor.run(self._covering(), partial(self._show, self.start), key=self)

    def finish(self) -> None:
        make = self.maker()

        def apply(covered: BaseGeometry) -> None:
            self.editor.apply(lambda: replace(make(covered), label="Wand"))

        self.editor.run(self._covering(), apply)

    def _covering(self) -> Callable[[], BaseGeometry]:
        spread, points = self._spread, list(self.path)
        return lambda: united([spread(point) for point in points])

    def _show(self, start: Pointer, covered: BaseGeometry) -> None:
        if self.path and start is self.start:
            self._covered = covered
            super().follow()
            self.editor.view.update()


def _spread(slide: Slide, radius: float, tolerance: float, point: Point) -> BaseGeometry:
    from cellseg_desktop.review.editing.colour import similar_around

    return similar_around(slide, point, radius, tolerance)
