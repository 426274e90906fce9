"""Dragging handles: of a cell's outline, and of a region."""

import numpy as np
import shapely
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.gui.editing.editor import REACH, Editor
from cellseg_desktop.gui.editing.options import options_bar, switch
from cellseg_desktop.gui.editing.previews import draw_handles
from cellseg_desktop.gui.editing.region_tools import draw_regions
from cellseg_desktop.gui.editing.stroke_tool import StrokeTool
from cellseg_desktop.gui.theme import colour
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.review import Cells, Edit, Region
from cellseg_desktop.review.editing import areas
from cellseg_desktop.review.editing.handles import Handles, Vertices, handle_at
from cellseg_desktop.review.editing.placing import reshape_cell, shape_in_hand
from cellseg_desktop.review.editing.reshaping import move_cell

_SMALLEST_WITH_HANDLES = 24  # screen pixels across: a smaller shape is all handle, and could not be moved


class HandleTool(StrokeTool):
    """A press takes a handle, or makes one on the outline, or else takes the whole of what lies there."""

    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._shown: tuple[BaseGeometry, Handles] | None = None
        self._held: tuple[Handles, int] | None = None
        self._adds = self._deletes = False
        self._pixel = 0.0
        self._hovered: int | None = None
        document = editor.document
        for change in (document.changed, document.selection_changed, editor.region_changed, editor.settings_changed):
            change.connect(self._look_again)
        editor.view.moved.connect(lambda: self._look_again() if editor.view.pixel != self._pixel else None)

    def subject(self) -> tuple[BaseGeometry, Handles] | None:
        """The chosen shape, with its handles."""
        raise NotImplementedError

    def choose_at(self, pointer: Pointer) -> bool:
        raise NotImplementedError

    def reshaped(self, shape: BaseGeometry) -> Edit:
        raise NotImplementedError

    def shifted(self, x: float, y: float) -> Edit:
        raise NotImplementedError

    def activate(self) -> None:
        self._look_again()

    def press(self, pointer: Pointer) -> None:
        self.cancel()
        self._look_again()
        self._held = self._take_handle(pointer)
        if self._held or self.choose_at(pointer):
            self.start, self.path = pointer, [pointer.point]

    def move(self, pointer: Pointer) -> None:
        super().move(pointer)
        self._hovered = handle_at(self._shown[1], pointer.point, REACH * pointer.pixel) if self._shown else None

    def release(self, pointer: Pointer) -> None:
        super().release(pointer)
        self._look_again()

    def edit(self) -> Edit:
        x, y = np.subtract(self.path[-1], self.path[0]).tolist()
        if not self._held:
            return self.shifted(x, y)
        handles, index = self._held
        if self._deletes and isinstance(handles, Vertices):
            return self.reshaped(handles.without(index))
        return self.reshaped(handles.moved(index, tuple(handles.points[index] + (x, y))))

    def finish(self) -> None:
        has_moved = len(set(self.path)) > 1 if self._held else not self.is_click
        if has_moved or self._adds or self._deletes:
            super().finish()

    def paint_guide(self, painter: QPainter, pixel: float) -> None:
        if self._shown and not self.preview:
            points = self._shown[1].points
            draw_handles(painter, points[self.editor.view.visible_box.padded(1).holds(points)], pixel)
            if self._hovered is not None:
                draw_handles(painter, points[self._hovered], 1.4 * pixel, colour("accent"))

    def _take_handle(self, pointer: Pointer) -> tuple[Handles, int] | None:
        self._adds = self._deletes = False
        reach = REACH * pointer.pixel
        if not self._shown:
            return None
        shape, handles = self._shown
        if (index := handle_at(handles, pointer.point, reach)) is not None:
            self._deletes = pointer.alt and isinstance(handles, Vertices)
            return handles, index
        if isinstance(handles, Vertices) and not pointer.alt:
            self._adds = shape.boundary.dwithin(shapely.Point(pointer.point), reach * 0.7)
            return handles.with_one_near(pointer.point) if self._adds else None
        return None

    def _look_again(self) -> None:
        """A gesture keeps what it took, even if a count replaces it meanwhile."""
        editor = self.editor
        if self.path or editor.window.tools.current is not self:
            return
        self._pixel = editor.view.pixel
        self._shown, self._hovered = self.subject() if editor.document.is_open else None, None
        if self._shown:
            left, top, right, bottom = self._shown[0].bounds
            if not max(right - left, bottom - top) >= _SMALLEST_WITH_HANDLES * editor.view.pixel:
                self._shown = None


class Reshape(HandleTool):
    name, icon, shortcut = "Reshape", "mdi6.vector-polyline-edit", "V"
    tip = "Click a cell, then drag it or its handles. Click the outline to add one; Alt-click deletes."
    _cell = Cells.empty()

    def options(self) -> QWidget:
        return options_bar(switch(self.editor, "nucleus"), switch(self.editor, "paint_over"))

    def subject(self) -> tuple[BaseGeometry, Handles] | None:
        document = self.editor.document
        self._cell = document.selected_cells() if len(document.selection) == 1 else Cells.empty()
        if not self._cell:
            return None
        shape = shape_in_hand(self._cell, self.editor.manner)
        return shape, Vertices.of(shape, self.editor.view.pixel)

    def choose_at(self, pointer: Pointer) -> bool:
        self.editor.document.select(self.editor.cell_under(pointer).ids)
        return bool(self._cell)

    def reshaped(self, shape: BaseGeometry) -> Edit:
        return reshape_cell(self.editor.review, "Reshape", self._cell, shape, self.editor.manner)

    def shifted(self, x: float, y: float) -> Edit:
        return move_cell(self.editor.review, self._cell, x, y, self.editor.manner)


class EditRegion(HandleTool):
    name, icon, shortcut = "Edit region", "mdi6.vector-square-edit", "G"
    tip = "Click a region or a ruler, then drag it or its handles. Delete removes it."
    _region: Region

    def subject(self) -> tuple[BaseGeometry, Handles] | None:
        if not (region := self.editor.region):
            return None
        self._region = region
        return region.shape, areas.handles_of(region, self.editor.view.pixel)

    def choose_at(self, pointer: Pointer) -> bool:
        self.editor.choose_region(areas.region_at(self.editor.review, pointer.point, REACH * pointer.pixel))
        return self.editor.region is not None

    def reshaped(self, shape: BaseGeometry) -> Edit:
        return areas.reshape_region("Reshape region", self._region, shape)

    def shifted(self, x: float, y: float) -> Edit:
        return areas.reshape_region("Move region", self._region, translate(self._region.shape, x, y))

    def paint(self, painter: QPainter, pixel: float) -> None:
        draw_regions(painter, self.editor, self.preview)
        self.paint_guide(painter, pixel)
