"""Looking over each field for cells that the model missed."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QAction, QColor, QKeyEvent, QKeySequence, QPainter, QPainterPath
from PySide6.QtWidgets import QFrame

from cellseg_desktop.analysis.fields import Field, fields_of
from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.actions import Action
from cellseg_desktop.gui.gallery.class_picker import ClassPicker
from cellseg_desktop.gui.main_window import MainWindow
from cellseg_desktop.gui.tool import Pointer
from cellseg_desktop.gui.view.paths import draw_guide, path_of_shape
from cellseg_desktop.gui.view.slide_view import Point
from cellseg_desktop.gui.widgets import action_button, hint, label, row
from cellseg_desktop.review import CellClass, Cells, Edit, Review

_HINT = "Click a cell that has no outline, or bring it under the cross and press I."
_UNFINISHED = "Only part of this picture is counted. Count the rest, draw fields on it, or drop it."
_BUTTONS = "Previous", "Next", "Drop field", "Accept: none missed", "Close"
_NEAR, _CROSS = 6, 9  # screen pixels
_SHADE = QColor(0, 0, 0, 90)


class FieldPass(QFrame):
    """A strip above the slide. While it shows, its keys come before the window's."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self._window, self._document, self._view = window, window.document, window.view
        self._number = 0
        self._actions: list[QAction] = []
        self.hide()
        window.add_strip(self)
        window.view.installEventFilter(self)
        window.view.add_painter(self._paint, height=25)
        window.view.clicked.connect(self._click)
        window.page_changed.connect(lambda: self.setVisible(self.isVisible() and window.slide_page.isVisible()))
        window.document.case_changed.connect(self.hide)
        window.document.changed.connect(self._describe)

    def add_actions(self) -> None:
        """To the Count menu and, as buttons, to the strip."""
        on_show = partial(Action, enabled_when=self.isVisible)
        self._actions = self._window.add_actions(
            "Count/In a field",
            [
                on_show("Previous field", partial(self._step, -1), "PgUp"),
                on_show("Next field", partial(self._step, 1), "PgDown"),
                on_show("Drop the field", self._drop, "Shift+Del; Shift+Backspace", tip="Leave its cells out"),
                on_show("Accept the field", self._accept, "Return; Enter", tip="No cell in it was missed"),
                on_show("Stop looking over the fields", self.hide, "Esc"),
                on_show("Add a missed cell at the cross", lambda: self._ask_for_missed(self._view.centre), "I"),
            ],
        )
        for action in self._actions:
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)  # The event filter takes the keys.
        self._lay_out()

    def begin(self) -> None:
        self._window.show_page(self._window.slide_page)
        self._window.tools.put_down()
        self.show()
        self._go_to(next(iter(self._unchecked()), 0))

    def hideEvent(self, event: QEvent) -> None:
        self._view.update()
        self._window.action_list.refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and self.isVisible()) or self._window.tools.current.claims(event):
            return False
        keys = QKeySequence(QKeySequence(event.keyCombination()).toString().replace("Num+", ""))
        if not (action := next((each for each in self._actions if keys in each.shortcuts()), None)):
            return False
        # A held key must not accept fields that nobody has seen.
        if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
            action.trigger()
        event.accept()
        return True

    def _lay_out(self) -> None:
        self.setProperty("role", "bar")
        self.title, self.state = label(role="heading"), label(role="muted")
        layout = row(self.title, self.state, spacing=10)
        layout.addWidget(hint(_HINT), 1)
        for action, text in zip(self._actions, _BUTTONS, strict=False):
            layout.addWidget(action_button(action, text, "primary" if text.startswith("Accept") else ""))
        layout.setContentsMargins(14, 5, 10, 5)
        self.setLayout(layout)

    def _fields(self) -> list[Field[Review]]:
        return fields_of(self._document.case.reviews)

    def _unchecked(self) -> list[int]:
        return [number for number, each in enumerate(self._fields()) if not (each.checked or each.dropped)]

    def _on_show(self) -> Field[Review] | None:
        """None until its picture has opened."""
        fields = self._fields()[self._number :] if self.isVisible() else []
        return fields[0] if fields and fields[0].review is self._document.review else None

    def _step(self, step: int) -> None:
        self._go_to((self._number + step) % len(self._fields()))

    def _go_to(self, number: int) -> None:
        self._number, field = number, self._fields()[number]
        self._describe()
        self._document.select()
        if field.review is self._document.review:
            self._frame()
        else:
            self._window.opener.open_member(field.review, self._frame)

    def _frame(self) -> None:
        if field := self._on_show():
            self._view.show_box(Box.around(*field.shape.bounds), margin=0.04)
            self._view.setFocus()

    def _describe(self) -> None:
        if self.isVisible() and (fields := self._fields()):
            self._number = min(self._number, len(fields) - 1)
            field = fields[self._number]
            self.title.setText(f"Field {self._number + 1} of {len(fields)}")
            self.state.setText("dropped" if field.dropped else "✓ accepted" if field.checked else "")

    def _accept(self) -> None:
        if (field := self._on_show()) and not field.can_be_accepted:
            self._window.notify(_UNFINISHED)
        else:
            self._decide(Field.accept)

    def _drop(self) -> None:
        self._decide(Field.drop)

    def _decide(self, edit_for: Callable[[Field], Edit]) -> None:
        field = self._on_show()
        if not (field and self._document.apply(edit_for(field))):
            return
        if unchecked := self._unchecked():
            self._go_to(next((each for each in unchecked if each > self._number), unchecked[0]))
        else:
            self.hide()
            self._window.notify("Every field has been looked over.")

    def _click(self, pointer: Pointer) -> None:
        if self._on_show() and not self._document.review.cell_at(*pointer.point, _NEAR * pointer.pixel):
            self._ask_for_missed(pointer.point)

    def _ask_for_missed(self, point: Point) -> None:
        if self._on_show() and self._document.slide.box.holds(np.array([point]))[0]:
            position = self._view.mapToGlobal(self._view.to_screen(*point) + QPointF(24, 0)).toPoint()
            ClassPicker(self._window, partial(self._add_missed, point)).show_at(position)

    def _add_missed(self, point: Point, chosen: CellClass) -> None:
        review = self._document.review
        (own,) = review.classes_named([(chosen.name, chosen.colour, chosen.counted)])
        classes = () if own in review.classes else (own,)
        self._document.apply(Edit("Add missed cell", added=Cells.tallied(point, own.id), classes=classes))

    def _paint(self, painter: QPainter, pixel: float) -> None:
        if field := self._on_show():
            outside = QPainterPath()
            outside.addRect(QRectF(*self._view.visible_box))
            painter.fillPath(outside.subtracted(path_of_shape(field.shape)), _SHADE)
            cross, centre = QPainterPath(), QPointF(*self._view.centre)
            for arm in (QPointF(_CROSS * pixel, 0), QPointF(0, _CROSS * pixel)):
                cross.moveTo(centre - arm)
                cross.lineTo(centre + arm)
            draw_guide(painter, cross)
