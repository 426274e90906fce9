"""Selecting by a click, a box or a lasso."""

from functools import partial

import shapely
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.gui.editing.stroke_tool import StrokeTool
from cellseg_desktop.gui.view.paths import draw_guide, path_of_shape
from cellseg_desktop.review.editing.choosing import Wanted, ids_wanted
from cellseg_desktop.review.editing.pieces import enclosed_by


class Select(StrokeTool):
    name, icon, shortcut = "Select", "mdi6.select-drag", "S"
    tip = "Click a cell or drag a box. Shift adds, Alt takes away."
    edits = False
    cursor = Qt.CursorShape.ArrowCursor

    def shape(self) -> BaseGeometry:
        return shapely.box(*shapely.MultiPoint([self.path[0], self.path[-1]]).bounds)

    def follow(self) -> None:
        """Nothing is edited, so there is nothing to preview."""

    def finish(self) -> None:
        editor = self.editor
        if self.is_click:
            editor.select_at(self.start)
        else:
            find = partial(ids_wanted, editor.review, Wanted(within=self.shape()))
            editor.run(find, partial(editor.select, pointer=self.start))

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        if self.path and not self.is_click:
            draw_guide(painter, path_of_shape(self.shape()))


class Lasso(Select):
    name, icon, shortcut = "Lasso", "mdi6.lasso", "L"
    tip = "Drag around the cells. Shift adds, Alt takes away."
    cursor = Qt.CursorShape.CrossCursor

    def shape(self) -> BaseGeometry:
        return enclosed_by(self.path)
