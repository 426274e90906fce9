"""The view: which part of the slide is on screen, and who paints it."""

from collections.abc import Callable

from PySide6.QtCore import QEasingCurve, QPointF, Qt, QTimer, QVariantAnimation, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from cellseg_desktop.geometry import Box

Point = tuple[float, float]
# Draws in slide coordinates, given the width of one screen pixel in them.
Painter = Callable[[QPainter, float], None]
FINEST_PIXEL = 1 / 40
_GLIDE_MS, _REST_MS = 130, 90


class SlideView(QWidget):
    """Screen pixels here are Qt's logical ones, so sizes look the same on high-density screens."""

    moved = Signal()
    hovered = Signal(object)  # a Pointer, or None on leaving
    clicked = Signal(object)  # a Pointer, for a click without a drag with the Move tool
    context_requested = Signal(object)  # a Pointer, for a right click

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName("Slide")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # the lowest painter covers it all
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(60, 60)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.slide_box = Box(0, 0, 1, 1)
        self.pixel = 1.0  # slide pixels to one screen pixel
        self.centre: Point = (0.0, 0.0)
        self._is_fitted = True
        self._painters: list[tuple[int, Painter]] = []
        self._anchor = QPointF()
        self._glide = QVariantAnimation(self)
        self._glide.setDuration(_GLIDE_MS)
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._glide_to)
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self.update)

    def add_painter(self, painter: Painter, height: int = 50) -> None:
        """Higher ones draw later. Image and cells are at 0, regions at 20, the selection at 30, tools at 100."""
        self._painters = sorted([*self._painters, (height, painter)], key=lambda entry: entry[0])

    @property
    def is_zooming(self) -> bool:
        """Frames may be rough meanwhile, since another follows when the zoom rests."""
        return self._rest.isActive()

    @property
    def downsample(self) -> float:
        """Slide pixels to one pixel of the screen's own."""
        return self.pixel / self.devicePixelRatioF()

    @property
    def visible_box(self) -> Box:
        """The slide pixels on screen."""
        corners = *self.to_slide(QPointF(0, 0)), *self.to_slide(QPointF(self.width(), self.height()))
        return Box.around(*corners).intersection(self.slide_box)

    def to_slide(self, position: QPointF) -> Point:
        x, y = self.centre
        return x + (position.x() - self.width() / 2) * self.pixel, y + (position.y() - self.height() / 2) * self.pixel

    def to_screen(self, x: float, y: float) -> QPointF:
        across, down = (x - self.centre[0]) / self.pixel, (y - self.centre[1]) / self.pixel
        return QPointF(self.width() / 2 + across, self.height() / 2 + down)

    def set_slide_box(self, box: Box) -> None:
        self.slide_box = box
        self.fit()

    def fit(self) -> None:
        """Show the whole slide, and keep it so through resizes until the view is moved."""
        self.show_box(self.slide_box, margin=0.02)
        self._is_fitted = True

    def show_box(self, box: Box, margin: float = 0.1) -> None:
        self.centre_on(*box.centre, pixel=self._pixel_to_hold(box) * (1 + 2 * margin))

    def centre_on(self, x: float, y: float, pixel: float | None = None) -> None:
        self._glide.stop()
        self._place((x, y), pixel or self.pixel)

    def pan(self, across: float, down: float) -> None:
        """Move the slide by this many screen pixels."""
        self._place((self.centre[0] - across * self.pixel, self.centre[1] - down * self.pixel), self.pixel)

    def zoom(self, factor: float, about: QPointF | None = None, *, glide: bool = False) -> None:
        """Magnify, keeping what is at a screen position there."""
        is_gliding = self._glide.state() == QVariantAnimation.State.Running
        target = self._limited((self._glide.endValue() if is_gliding else self.pixel) / factor)
        self._glide.stop()
        self._anchor = QPointF(self.width() / 2, self.height() / 2) if about is None else about
        if glide:
            self._glide.setKeyValues([(0.0, float(self.pixel)), (1.0, float(target))])
            self._glide.start()
        else:
            self._zoom_to(target)

    def paintEvent(self, event: QPaintEvent) -> None:
        # On whole pixels of the screen, so that what was drawn before a pan can be shifted and kept.
        corner, ratio = self.to_screen(0, 0), self.devicePixelRatioF()
        x, y = round(corner.x() * ratio) / ratio, round(corner.y() * ratio) / ratio
        with QPainter(self) as painter:
            painter.setWorldTransform(QTransform(1 / self.pixel, 0, 0, 1 / self.pixel, x, y))
            for _, paint in self._painters:
                painter.save()
                try:
                    paint(painter, self.pixel)
                finally:
                    painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_fitted:
            self.fit()
        else:
            self._place(self.centre, self.pixel)

    def _glide_to(self, pixel: float) -> None:
        if self._glide.state() == QVariantAnimation.State.Running:
            self._zoom_to(pixel)

    def _zoom_to(self, pixel: float) -> None:
        (x, y), ratio = self.to_slide(self._anchor), pixel / self.pixel
        self._rest.start()
        self._place((x + (self.centre[0] - x) * ratio, y + (self.centre[1] - y) * ratio), pixel)

    def _pixel_to_hold(self, box: Box) -> float:
        return max(box.width / max(self.width(), 1), box.height / max(self.height(), 1), FINEST_PIXEL)

    def _limited(self, pixel: float) -> float:
        return min(max(pixel, FINEST_PIXEL), max(1.0, 3 * self._pixel_to_hold(self.slide_box)))

    def _place(self, centre: Point, pixel: float) -> None:
        self._is_fitted = False
        self.pixel = self._limited(pixel)
        x, y = min(max(centre[0], 0), self.slide_box.width), min(max(centre[1], 0), self.slide_box.height)
        self.centre = float(x), float(y)
        self.update()
        self.moved.emit()


def in_screen_pixels(painter: QPainter) -> None:
    """Make a painter of the view draw in screen pixels from now on."""
    painter.setWorldTransform(QTransform())
