"""What the mouse does on the slide depends on the tool in hand."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QCursor, QKeyEvent, QPainter
from PySide6.QtWidgets import QWidget


@dataclass(frozen=True)
class Pointer:
    """The mouse, in slide pixels. `pixel` is the width of one screen pixel in them."""

    x: float
    y: float
    pixel: float
    dragging: bool = False
    shift: bool = False
    alt: bool = False
    control: bool = False

    @property
    def point(self) -> tuple[float, float]:
        return self.x, self.y


class Tool:
    """Override what the tool needs. It hears the left button only, and the view is redrawn after every call."""

    name = ""
    icon = ""
    shortcut = ""
    tip = ""  # one line on how to use it, shown above the slide
    edits = True  # such a tool is off in a read-only review
    pans = False  # dragging moves the slide, and a plain click is announced by the view
    cursor: QCursor | Qt.CursorShape = Qt.CursorShape.CrossCursor

    def options(self) -> QWidget | None:
        """Controls for the bar above the slide. Called once."""
        return None

    def activate(self) -> None:
        """The tool was picked up."""

    def cancel(self) -> None:
        """Drop the gesture in progress: Escape was pressed, the tool was put down, or another slide opened."""

    def press(self, pointer: Pointer) -> None: ...

    def move(self, pointer: Pointer) -> None:
        """Called while hovering too."""

    def release(self, pointer: Pointer) -> None: ...

    def double_click(self, pointer: Pointer) -> None:
        """Comes in place of the second press, and is followed by a release."""
        self.press(pointer)

    def claims(self, event: QKeyEvent) -> bool:
        """Whether this key goes to `key` now, ahead of any shortcut."""
        return False

    def key(self, event: QKeyEvent) -> None: ...

    def paint(self, painter: QPainter, pixel: float) -> None:
        """Draw a preview in slide coordinates. `pixel` is the width of one screen pixel in them."""


class MoveTool(Tool):
    name = "Move"
    icon = "mdi6.cursor-move"
    shortcut = "M"
    tip = "Drag to pan, scroll to zoom. Hold Space to pan with any tool."
    edits = False
    pans = True
    cursor = Qt.CursorShape.OpenHandCursor
