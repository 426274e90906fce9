"""The last frame's picture of the layers that are slow to draw, so that the next frame draws only what is new."""

import time
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QPainter, QPixmap, QRegion, QTransform

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.theme import colour
from cellseg_desktop.gui.view.slide_view import SlideView, in_screen_pixels

FRAME_SECONDS = 0.003  # After this, what is merely out of date waits for the next frame.
_BAND_ROWS = 180
_MOST_STRETCH = 2  # of the kept picture, which stands in until a zoom rests


class Backdrop:
    """`draw(painter, box)` paints at least that box, in slide pixels. Rectangles here are in the screen's own."""

    def __init__(self, view: SlideView, draw: Callable[[QPainter, Box], None]) -> None:
        self._view, self._draw = view, draw
        self._picture, self._spare = QPixmap(), QPixmap()
        self._drawn_as: object = None
        self._to_picture = QTransform()
        self._stale = QRegion()
        self._is_rough = False
        self._band = 0  # Bands take turns, so that changes in one cannot keep the others waiting.

    @property
    def settled(self) -> bool:
        return self._stale.isEmpty() or not self._view.isVisible()

    def clear(self) -> None:
        self._drawn_as = None
        self._view.update()

    def outdate(self, box: Box) -> None:
        """Draw these slide pixels again, within the next few frames."""
        area = self._to_picture.mapRect(QRectF(*box)).adjusted(-1, -1, 1, 1) & QRectF(self._picture.rect())
        if not area.isEmpty():
            self._stale += area.toAlignedRect()
            self._view.update()

    def paint(self, painter: QPainter, look: object) -> None:
        """All is drawn again at once when `look` differs from the last."""
        view, ratio, deadline = self._view, self._view.devicePixelRatioF(), time.perf_counter() + FRAME_SECONDS
        to_screen = painter.worldTransform() * QTransform.fromScale(ratio, ratio)
        bare = self._follow(to_screen, (look, ratio, view.size(), colour("canvas")))
        whole, stretch = self._picture.rect(), self._to_picture.inverted()[0] * to_screen
        covered = stretch.mapRect(QRectF(whole)).toRect()
        in_screen_pixels(painter)
        painter.scale(1 / ratio, 1 / ratio)
        self._sketch_in(painter, QRegion(whole) - QRegion(covered), to_screen)
        self._mend(bare, stretch.inverted()[0].mapRect(QRectF(whole)).toRect(), deadline)
        painter.drawPixmap(covered, self._picture)

    def _follow(self, to_screen: QTransform, drawn_as: object) -> QRegion:
        """Move the picture to where the view is, unless it can be shown stretched. Returns what is left blank."""
        size, is_zooming = self._view.size() * self._view.devicePixelRatioF(), self._view.is_zooming
        if self._picture.size() != size:
            self._picture, self._spare, self._stale = QPixmap(size), QPixmap(size), QRegion()
        area, stretch = self._picture.rect(), self._to_picture.inverted()[0] * to_screen
        whole, covered = QRegion(area), stretch.mapRect(QRectF(area))
        if drawn_as != self._drawn_as or not covered.intersects(QRectF(area)) or stretch.m11() > _MOST_STRETCH**2:
            covered, self._is_rough = QRectF(), is_zooming
        elif is_zooming and 1 / _MOST_STRETCH < stretch.m11() < _MOST_STRETCH:
            return QRegion()
        elif to_screen.m11() == self._to_picture.m11():
            step = QPointF(stretch.dx(), stretch.dy()).toPoint()
            self._picture.scroll(step.x(), step.y(), area)
            self._stale = whole if self._is_rough else self._stale.translated(step) & whole
            self._is_rough = is_zooming
        else:
            with QPainter(self._spare) as painter:
                painter.drawPixmap(covered.toRect(), self._picture)
            self._picture, self._spare, self._stale, self._is_rough = self._spare, self._picture, whole, is_zooming
        self._drawn_as, self._to_picture = drawn_as, to_screen
        return whole - QRegion(covered.toRect())

    def _mend(self, bare: QRegion, seen: QRect, deadline: float) -> None:
        """Bring bands up to date: at least one, and during a zoom no more. The layers hold only what is seen."""
        is_zooming = self._view.is_zooming
        with QPainter(self._picture) as painter:
            if is_zooming:
                self._sketch_in(painter, bare, self._to_picture)
                self._stale += bare
            else:
                self._draw_in(painter, bare, self._to_picture)
                self._stale -= bare
            bands = self._picture.height() // _BAND_ROWS + 1
            is_zooming_out = is_zooming and seen.width() >= self._picture.width()
            for _ in range(0 if is_zooming_out else bands):
                self._band = (self._band + 1) % bands
                band = self._stale & (seen & QRect(0, self._band * _BAND_ROWS, self._picture.width(), _BAND_ROWS))
                if not band.isEmpty():
                    self._draw_in(painter, band, self._to_picture)
                    self._stale -= band
                    self._is_rough |= is_zooming
                    if is_zooming or time.perf_counter() > deadline:
                        break
        if not (is_zooming or self._stale.isEmpty()):
            self._view.update()

    def _sketch_in(self, painter: QPainter, region: QRegion, to_screen: QTransform) -> None:
        """At half the resolution, for a quarter of the work."""
        half = QTransform.fromScale(0.5, 0.5)
        for area in region:  # type: ignore[attr-defined]
            small = half.mapRect(QRectF(area))
            with QPainter(self._spare) as own:
                self._draw_in(own, QRegion(small.toAlignedRect()), to_screen * half)
            painter.drawPixmap(QRectF(area), self._spare, small)

    def _draw_in(self, painter: QPainter, region: QRegion, to_screen: QTransform) -> None:
        for area in region:  # type: ignore[attr-defined]
            seen = to_screen.inverted()[0].mapRect(QRectF(area))
            painter.save()
            painter.setClipRect(area)
            painter.fillRect(area, colour("canvas"))
            painter.setWorldTransform(to_screen, combine=True)
            self._draw(painter, Box.around(seen.left(), seen.top(), seen.right(), seen.bottom()))
            painter.restore()
