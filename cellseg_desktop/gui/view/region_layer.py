"""Regions on screen, with their names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPolygonF

from cellseg_desktop.gui.view.paths import path_of_shape, screen_pen
from cellseg_desktop.gui.view.slide_view import SlideView, in_screen_pixels
from cellseg_desktop.render.regions import MASK_OPACITY, region_colour
from cellseg_desktop.review import Region

_NAMED_FROM = 70  # screen pixels across
_MOST_NAMES = 40
_MOST_BOLD_POINTS = 1500  # past this, thin lines keep panning smooth
_EXCLUDED_OPACITY = 0.2


@dataclass(frozen=True)
class Drawing:
    region: Region
    path: QPainterPath
    points: QPolygonF
    top: tuple[float, float]


def drawings_of(regions: Sequence[Region]) -> list[Drawing]:
    """Slow for intricate regions, so call it in the background."""
    return [_drawing_of(region) for region in regions if not region.shape.is_empty]


class RegionLayer:
    def __init__(self, view: SlideView) -> None:
        self._view = view
        self.show([])

    def show(self, drawings: list[Drawing]) -> None:
        self.drawings = drawings
        self._bounds = np.reshape([each.region.shape.bounds for each in drawings], (-1, 4))
        self._view.update()

    def paint(self, painter: QPainter, opacity: float) -> None:
        view, (left, top, right, bottom) = self._view, self._bounds.T
        box, ratio = view.visible_box, view.devicePixelRatioF()
        seen = np.flatnonzero((left <= box.right) & (right >= box.x) & (top <= box.bottom) & (bottom >= box.y))
        lined = seen[[self.drawings[index].region.role not in MASK_OPACITY for index in seen]]
        is_bold = sum(self.drawings[index].path.elementCount() for index in lined) <= _MOST_BOLD_POINTS
        painter.setOpacity(opacity)
        for drawing in (self.drawings[index] for index in seen):
            region, ink = drawing.region, QColor(region_colour(drawing.region))
            if region.shape.area and (region.role in MASK_OPACITY or not region.included):
                painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
                tint = QColor(ink)
                tint.setAlphaF(MASK_OPACITY.get(region.role, _EXCLUDED_OPACITY))
                painter.fillPath(drawing.path, tint)
            if region.role in MASK_OPACITY:  # lines would show the seams between its pieces
                continue
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.strokePath(drawing.path, screen_pen(ink, 2 * ratio if is_bold else 1))
            painter.setPen(screen_pen(ink, 8 * ratio))
            painter.drawPoints(drawing.points)
        in_screen_pixels(painter)
        for index in lined[(right - left)[lined] >= _NAMED_FROM * view.pixel][:_MOST_NAMES]:
            self._draw_name(painter, self.drawings[index])

    def _draw_name(self, painter: QPainter, drawing: Drawing) -> None:
        region, metrics = drawing.region, painter.fontMetrics()
        name = region.name if region.included else f"{region.name} (excluded)"
        if text := metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, 220):
            tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 2)
            tag.moveBottomLeft(self._view.to_screen(*drawing.top) - QPointF(1, 3))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(region_colour(region)).darker(150))
            painter.drawRoundedRect(tag, 4, 4)
            painter.setPen(QColor("white"))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def _drawing_of(region: Region) -> Drawing:
    corners = shapely.get_coordinates(region.shape)
    x, y = corners[np.lexsort(corners.T)[0]]
    path, points = path_of_shape(region.shape) if region.shape.area else QPainterPath(), QPolygonF()
    if not region.shape.area:
        for part in shapely.get_parts(region.shape):
            line = QPolygonF([QPointF(*point) for point in shapely.get_coordinates(part).tolist()])
            if line.size() == 1:
                points.append(line.first())
            else:
                path.addPolygon(line)
    return Drawing(region, path, points, (x, y))
