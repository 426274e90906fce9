"""Real mouse and key events for a window. Points are in slide pixels."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from cellseg_desktop.gui.background import Background
from cellseg_desktop.gui.next_step import NextStep

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, SHIFT = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier
ALT, CONTROL = Qt.KeyboardModifier.AltModifier, Qt.KeyboardModifier.ControlModifier


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    QApplication.processEvents()
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.001)
        QApplication.processEvents()


def settle(window):
    """Wait until background work is done and the view shows its result."""
    for _ in range(2):
        wait_until(lambda: window.layers.settled and not any(each.busy for each in window.findChildren(Background)))


def open_path(window, path):
    window.opener.open(path)
    settle(window)


def _at(window, point):
    return window.view.to_screen(*point).toPoint()


def hover(window, point):
    QTest.mouseMove(window.view, _at(window, point))


def click(window, point, modifier=PLAIN, button=LEFT):
    QTest.mouseClick(window.view, button, modifier, _at(window, point))


def double_click(window, point, modifier=PLAIN):
    click(window, point, modifier)
    QTest.mouseDClick(window.view, LEFT, modifier, _at(window, point))
    QTest.mouseRelease(window.view, LEFT, modifier, _at(window, point))


def drag(window, *points, modifier=PLAIN, button=LEFT):
    view, (first, *rest) = window.view, [_at(window, point) for point in points]
    QTest.mousePress(view, button, modifier, first)
    for position in rest:
        QTest.mouseMove(view, position)
    QTest.mouseRelease(view, button, modifier, rest[-1])


def scroll(window, point, notches=0, pixels=(0, 0), modifier=PLAIN):
    """Turn the wheel, or, with `pixels`, slide two fingers on a trackpad."""
    at, no_button = QPointF(_at(window, point)), Qt.MouseButton.NoButton
    phase = Qt.ScrollPhase.ScrollUpdate if any(pixels) else Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(at, at, QPoint(*pixels), QPoint(0, round(120 * notches)), no_button, modifier, phase, False)
    QApplication.sendEvent(window.view, event)


def press_keys(window, keys):
    """Type a key or a shortcut, such as "B", "Return" or "Ctrl+Z", where the focus is."""
    if not window.isActiveWindow():
        window.activateWindow()
        wait_until(window.isActiveWindow)
    QTest.keySequence(window.focusWidget() or window, QKeySequence(keys))


def trigger(window, text):
    """Choose a menu item by the text that it was declared with."""
    action = window.action_list.named(text)
    assert action.isEnabled(), f"{text} is disabled"
    action.trigger()


def next_step(window):
    """The button that offers it, once the window has settled."""
    settle(window)
    return next(each for each in window.findChildren(NextStep) if each.isVisible())


def take_step(window, text):
    assert next_step(window).text() == text
    QTest.mouseClick(next_step(window), LEFT)


def dialog(window, kind):
    """Wait for a dialog of this class."""
    wait_until(lambda: any(each.isVisible() for each in window.findChildren(kind)))
    return next(each for each in window.findChildren(kind) if each.isVisible())


def messages(window):
    """Read and dismiss the message boxes on show."""
    boxes = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
    texts = [f"{box.text()} {box.detailedText()}".strip() for box in boxes]
    for box in boxes:
        box.reject()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return texts


def screen(window):
    """What the view shows once it has settled, as RGB."""
    settle(window)
    image = window.view.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]


def colour_at(window, point):
    position = _at(window, point)
    return tuple(screen(window)[position.y(), position.x()].tolist())
