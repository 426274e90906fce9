"""Mouse, trackpad and keys on the view: navigation first, and the rest to the tool in hand."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QInputDevice, QKeyEvent, QMouseEvent, QNativeGestureEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QPlainTextEdit

from cellseg_desktop.gui.tool import Pointer, Tool
from cellseg_desktop.gui.view.slide_view import SlideView

_ZOOM_PER_NOTCH = 1.3
_NOTCH = 120
_CLICK_SLACK = 4
_ARROWS = {Qt.Key.Key_Left: (1, 0), Qt.Key.Key_Right: (-1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_LEFT = Qt.MouseButton.LeftButton


class Gestures(QObject):
    def __init__(self, view: SlideView, tool: Tool) -> None:
        super().__init__(view)
        self._view, self._tool = view, tool
        self._space_is_held = self._tool_has_mouse = False
        self._grabbed_at: QPointF | None = None
        self._travel = 0.0
        self._handlers: dict[QEvent.Type, Callable] = {
            QEvent.Type.MouseButtonPress: self._press,
            QEvent.Type.MouseButtonDblClick: self._press,
            QEvent.Type.MouseMove: self._move,
            QEvent.Type.MouseButtonRelease: self._release,
            QEvent.Type.Wheel: self._scroll,
            QEvent.Type.NativeGesture: self._pinch,
            QEvent.Type.Enter: self._enter,
            QEvent.Type.Leave: lambda _: view.hovered.emit(None),
            QEvent.Type.ShortcutOverride: self._claim,
            QEvent.Type.KeyPress: self._key_press,
            QEvent.Type.KeyRelease: self._key_release,
            QEvent.Type.FocusOut: lambda _: self._hold_space(False),
        }
        view.installEventFilter(self)
        view.add_painter(self._paint_tool, height=100)
        self._show_cursor()

    def hand_to(self, tool: Tool) -> None:
        self._tool.cancel()
        self._tool, self._tool_has_mouse = tool, False
        tool.activate()
        self._show_cursor()
        self._view.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        handler = self._handlers.get(event.type())
        return bool(handler and handler(event))

    def _paint_tool(self, painter: QPainter, pixel: float) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._tool.paint(painter, pixel)

    def _pointer(self, event: QMouseEvent) -> Pointer:
        held, modifier = event.modifiers(), Qt.KeyboardModifier
        return Pointer(
            *self._view.to_slide(event.position()),
            self._view.pixel,
            dragging=self._tool_has_mouse,
            shift=bool(held & modifier.ShiftModifier),
            alt=bool(held & modifier.AltModifier),
            control=bool(held & modifier.ControlModifier),
        )

    def _press(self, event: QMouseEvent) -> bool:
        self._view.setFocus()
        if self._tool_has_mouse:
            return True
        if event.button() != _LEFT or self._space_is_held or self._tool.pans:
            self._grabbed_at, self._travel = event.position(), 0.0
        else:
            self._tool_has_mouse = True
            is_double = event.type() == QEvent.Type.MouseButtonDblClick
            (self._tool.double_click if is_double else self._tool.press)(self._pointer(event))
            self._view.update()
        self._show_cursor()
        return True

    def _move(self, event: QMouseEvent) -> bool:
        if self._grabbed_at is not None:
            step = event.position() - self._grabbed_at
            self._grabbed_at, self._travel = event.position(), self._travel + step.manhattanLength()
            self._view.pan(step.x(), step.y())
        elif not self._tool.pans:
            self._tool.move(self._pointer(event))
            self._view.update()
        self._view.hovered.emit(self._pointer(event))
        return True

    def _release(self, event: QMouseEvent) -> bool:
        if self._grabbed_at is not None:
            self._grabbed_at = None
            if self._travel <= _CLICK_SLACK:
                self._click(event)
        elif self._tool_has_mouse and event.button() == _LEFT:
            self._tool_has_mouse = False
            self._tool.release(self._pointer(event))
        self._show_cursor()
        self._view.update()
        return True

    def _click(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._view.context_requested.emit(self._pointer(event))
        elif event.button() == _LEFT and not self._space_is_held:
            self._view.clicked.emit(self._pointer(event))

    def _scroll(self, event: QWheelEvent) -> bool:
        on_trackpad = not event.pixelDelta().isNull() and (
            event.phase() != Qt.ScrollPhase.NoScrollPhase or event.deviceType() == QInputDevice.DeviceType.TouchPad
        )
        # Windows reports a pinch as scrolling with Ctrl held.
        if on_trackpad and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._view.pan(event.pixelDelta().x(), event.pixelDelta().y())
        elif notches := event.angleDelta().y() / _NOTCH:
            self._view.zoom(_ZOOM_PER_NOTCH**notches, event.position(), glide=abs(notches) >= 1)
        return True

    def _pinch(self, event: QNativeGestureEvent) -> bool:
        if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._view.zoom(1 + event.value(), event.position())
        return True

    def _enter(self, _: QEvent) -> None:
        # Space and the arrows should work without a click first, but not at the cost of someone's typing.
        if not isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox | QPlainTextEdit):
            self._view.setFocus()

    def _claim(self, event: QKeyEvent) -> bool:
        if claimed := self._tool.claims(event):
            event.accept()
        return claimed

    def _key_press(self, event: QKeyEvent) -> bool:
        if self._tool.claims(event):
            self._tool.key(event)
        elif event.key() == Qt.Key.Key_Escape:
            self._tool_has_mouse = False
            self._tool.cancel()
        elif event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        elif direction := _ARROWS.get(Qt.Key(event.key())):
            share = 0.9 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 0.1
            self._view.pan(direction[0] * share * self._view.width(), direction[1] * share * self._view.height())
        else:
            return False
        self._view.update()
        return True

    def _key_release(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def _hold_space(self, held: bool) -> None:
        self._space_is_held = held
        self._show_cursor()

    def _show_cursor(self) -> None:
        resting = Qt.CursorShape.OpenHandCursor if self._space_is_held else self._tool.cursor
        self._view.setCursor(resting if self._grabbed_at is None else Qt.CursorShape.ClosedHandCursor)
