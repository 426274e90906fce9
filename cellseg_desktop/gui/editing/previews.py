"""What tools draw on the slide while a gesture is under way."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPolygonF

from cellseg_desktop.gui.view.paths import draw_guide, path_of_outlines, screen_pen
from cellseg_desktop.gui.view.slide_view import Point, SlideView, in_screen_pixels
from cellseg_desktop.review import CellClass, Edit

_FILL = 90
_HANDLE = 3.5  # screen pixels from the middle to the edge
_MOST_HANDLES = 2000


def path_through(points: Iterable[Sequence[float]]) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*point) for point in points]))
    return path


def circle(centre: Point, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addEllipse(QPointF(*centre), radius, radius)
    return path


def draw_area(painter: QPainter, path: QPainterPath, colour: str) -> None:
    tint = QColor(colour)
    tint.setAlpha(_FILL)
    painter.fillPath(path, tint)
    draw_guide(painter, path)


def draw_edit(painter: QPainter, edit: Edit, classes: Sequence[CellClass], pixel: float) -> None:
    """The cells as the edit would leave them."""
    for each in (*classes, *edit.classes):
        if cells := edit.added.take(edit.added.class_ids == each.id):
            draw_area(painter, path_of_outlines(cells.outlines), each.colour)
            draw_area(painter, path_of_outlines(cells.nuclei), each.colour)
            draw_handles(painter, cells.centres[~cells.outlines.has_rings()], pixel, each.colour)


def draw_handles(painter: QPainter, points: ArrayLike, pixel: float, colour: QColor | str = "white") -> None:
    painter.setPen(screen_pen("#1c2030", painter.device().devicePixelRatioF()))
    painter.setBrush(QColor(colour))
    for x, y in np.reshape(points, (-1, 2))[:_MOST_HANDLES].tolist():
        painter.drawEllipse(QPointF(x, y), _HANDLE * pixel, _HANDLE * pixel)


def draw_tag(painter: QPainter, view: SlideView, point: Point, text: str) -> None:
    """A line of text just below a point of the slide."""
    painter.save()
    in_screen_pixels(painter)
    metrics = painter.fontMetrics()
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
    tag.moveCenter(view.to_screen(*point) + QPointF(0, tag.height()))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(20, 22, 30, 215))
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()
