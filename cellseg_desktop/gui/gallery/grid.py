"""The scrolling grid of cells, with its selection. Only what is on screen is placed, painted or read."""

from math import ceil

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QApplication

from cellseg_desktop.gui.gallery.drawing import caption_of, draw_heading, draw_tile
from cellseg_desktop.gui.gallery.pictures import CellPictures
from cellseg_desktop.gui.gallery.placing import GAP, HEADING, Placing
from cellseg_desktop.gui.gallery.sheet import Group, Sheet
from cellseg_desktop.gui.theme import colour

USUAL_SIDE = 104
_SIZE_STEP = 32  # so that resizing the window does not have every picture read again
_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


class CellGrid(QAbstractScrollArea):
    chosen = Signal()  # the user moved the selection
    opened = Signal()  # a double click on the current cell
    dragged = Signal(QPoint)  # the selection is being dragged over this place on the screen
    dropped = Signal(QPoint)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Cells by class")
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.pictures = CellPictures(self)
        self.pictures.arrived.connect(self._show_pictures)
        self.sheet = Sheet()
        self._side = USUAL_SIDE
        self.placing = Placing(self.sheet, 0, self._side)
        self.selected = np.zeros(0, bool)
        self.current = self._anchor = 0
        self.empty_text = ""
        self._target: Group | None = None
        self._pressed_at: QPoint | None = None
        self._dragging = False

    @property
    def selection(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.selected)

    def show_sheet(self, sheet: Sheet) -> None:
        """The selection stays with its cells, and the current cell stays where it is on screen."""
        old, self.sheet = self.sheet, sheet
        if not (len(old) and len(sheet) and old.reviews == sheet.reviews):
            self._place()
            self.select(sheet.next_pending(-1) or 0)
            return
        offset = self.placing.tile(self.current).top() - self._top
        self.selected = np.isin(sheet.keys, old.keys[self.selected])
        same = np.flatnonzero(sheet.keys == old.keys[self.current])
        self.current = self._anchor = int(same[0]) if len(same) else min(self.current, len(sheet) - 1)
        self._place()
        if 0 <= offset < self.viewport().height():
            self.verticalScrollBar().setValue(self.placing.tile(self.current).top() - offset)
        if not self.selected.any():
            self.select(self.current)

    def set_side(self, side: int) -> None:
        self._side = side
        self._place()
        self._reveal()

    def select(self, current: int, places: NDArray | slice | None = None) -> None:
        """Move to a cell, and select it alone or these places."""
        self.selected = np.zeros(len(self.sheet), bool)
        self.current = self._anchor = current
        if len(self.sheet):
            self.selected[current if places is None else places] = True
        self._reveal()
        self.chosen.emit()

    def aim_at(self, position: QPoint | None) -> Group | None:
        """Light up the group at a place on the screen, if there is one."""
        local = QPoint(-1, -1) if position is None else self.viewport().mapFromGlobal(position)
        self._target = self.placing.group_at(self._in_sheet(local)) if self.viewport().rect().contains(local) else None
        self.viewport().update()
        return self._target

    def paintEvent(self, event: QPaintEvent) -> None:
        top, height, sheet = self._top, self.viewport().height(), self.sheet
        size = _SIZE_STEP * ceil(self.placing.side * self.devicePixelRatioF() / _SIZE_STEP)
        places = self.placing.places(top, top + height)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colour("window"))
            if not len(sheet):
                painter.setPen(colour("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.empty_text)
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.translate(0, -top)
            due = self.placing.places(top + event.rect().top() - GAP, top + event.rect().bottom() + GAP)
            for place, image in zip(due, self.pictures.get(sheet, due, size), strict=True):
                caption = caption_of(sheet, place)
                draw_tile(
                    painter, self.placing.tile(place), image, caption, self.selected[place], place == self.current
                )
            for group, area in self.placing.headings(top, top + height):
                draw_heading(painter, area.adjusted(0, 0, 0, -4), sheet, group, group is self._target)
        self.pictures.want(sheet, [*places, *self.placing.places(top + height, top + 3 * height)], size)

    def _show_pictures(self, sheet: Sheet, places: list[int]) -> None:
        if sheet is not self.sheet:
            self.viewport().update()
            return
        for place in places:
            self.viewport().update(self.placing.tile(place).translated(0, -self._top))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place()

    def event(self, event: QEvent) -> bool:
        # Home would otherwise fit the slide.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(event.key() == Qt.Key.Key_Home)
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if len(self.sheet) and event.matches(QKeySequence.StandardKey.SelectAll):
            self.select(self.current, self.sheet.group_of(self.current).places)
        elif len(self.sheet) and (place := self._destination(event)) is not None:
            self._move(min(max(place, 0), len(self.sheet) - 1), bool(event.modifiers() & _SHIFT))
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._in_sheet(event.position().toPoint())
        headings = self.placing.headings(self._top, point.y())
        if group := next((group for group, area in headings if area.contains(point)), None):
            self.select(next(iter(self._on_screen(group)), group.start), group.places)
        elif (place := self.placing.place_at(point)) is None:
            return
        elif event.modifiers() & _CONTROL:
            self.select(place, np.setxor1d(self.selection, [place]))
        elif event.modifiers() & _SHIFT:
            self._move(place, extend=True)
        else:
            self.select(place, self.selection if self.selected[place] else None)
            self._pressed_at = event.position().toPoint() if event.button() == Qt.MouseButton.LeftButton else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            travel = (event.position().toPoint() - self._pressed_at).manhattanLength()
            self._dragging |= travel >= QApplication.startDragDistance()
        if self._dragging:
            self.viewport().setCursor(Qt.CursorShape.DragMoveCursor)
            self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_pressed, was_dragging = self._pressed_at is not None, self._dragging
        self._pressed_at, self._dragging = None, False
        self.viewport().unsetCursor()
        if was_dragging:
            self.dropped.emit(event.globalPosition().toPoint())
        elif was_pressed:
            self.select(self.current)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.placing.place_at(self._in_sheet(event.position().toPoint())) == self.current and not event.modifiers():
            self.opened.emit()
        else:
            self.mousePressEvent(event)

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def _in_sheet(self, point: QPoint) -> QPoint:
        return point + QPoint(0, self._top)

    def _on_screen(self, group: Group) -> list[int]:
        places = self.placing.places(self._top, self._top + self.viewport().height())
        return [
            at for at in places if group.start <= at < group.stop and self.placing.tile(at).top() >= self._top + HEADING
        ]

    def _destination(self, event: QKeyEvent) -> int | None:
        key, here, placing = Qt.Key, self.current, self.placing
        page = max(1, self.viewport().height() // placing.row_height - 1)
        vertical = placing.groups_away if event.modifiers() & _CONTROL else placing.rows_away
        destinations: dict[int, int] = {
            key.Key_Left: here - 1,
            key.Key_Right: here + 1,
            key.Key_Up: vertical(here, -1),
            key.Key_Down: vertical(here, 1),
            key.Key_PageUp: placing.rows_away(here, -page),
            key.Key_PageDown: placing.rows_away(here, page),
            key.Key_Home: 0,
            key.Key_End: len(self.sheet),
        }
        return destinations.get(event.key())

    def _move(self, place: int, extend: bool) -> None:
        anchor = self._anchor if extend else place
        self.select(place, slice(min(anchor, place), max(anchor, place) + 1))
        self._anchor = anchor

    def _place(self) -> None:
        area, bar = self.viewport().size(), self.verticalScrollBar()
        self.placing = Placing(self.sheet, area.width(), self._side)
        bar.setRange(0, max(0, self.placing.height - area.height()))
        bar.setPageStep(area.height())
        bar.setSingleStep(self.placing.row_height // 3)
        self.viewport().update()

    def _reveal(self) -> None:
        if len(self.sheet):
            tile = self.placing.tile(self.current)
            lowest = tile.bottom() + GAP - self.viewport().height()
            self.verticalScrollBar().setValue(min(max(self._top, lowest), tile.top() - HEADING))
        self.viewport().update()
