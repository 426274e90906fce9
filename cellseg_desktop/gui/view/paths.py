"""Outlines and shapes as Qt paths, and the pens that draw them."""

from struct import pack

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Outlines

_ELEMENT = np.dtype([("is_line", ">i4"), ("point", ">f8", 2)])  # as Qt serialises a path


def path_of_outlines(outlines: Outlines) -> QPainterPath:
    """Through Qt's own serial form, since a call for each point would be slow."""
    starts, ends = outlines.first_point[:-1], outlines.first_point[1:]
    elements, path = np.ones(len(outlines.points) + len(ends), _ELEMENT), QPainterPath()
    elements["point"] = np.insert(outlines.points, ends, outlines.points[starts], axis=0)
    elements["is_line"][starts + np.arange(len(starts))] = 0
    last_start = len(elements) - 1 - np.argmin(elements["is_line"][::-1]) if len(elements) else 0
    QDataStream(QByteArray(pack(">i", len(elements)) + elements.tobytes() + pack(">ii", last_start, 0))) >> path
    path.setFillRule(Qt.FillRule.WindingFill)
    return path


def path_of_shape(shape: BaseGeometry) -> QPainterPath:
    """The path of a polygon or a multipolygon."""
    return path_of_outlines(Outlines.from_shapes([shape]))


def screen_pen(colour: QColor | str, width: float = 1.5, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """A pen that keeps its width on screen at any zoom."""
    pen = QPen(QColor(colour), width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
    pen.setCosmetic(True)
    return pen


def draw_guide(painter: QPainter, path: QPainterPath, colour: QColor | str = "white") -> None:
    """Stroke a tool's preview so that it shows on light and dark tissue alike."""
    ratio = painter.device().devicePixelRatioF()
    painter.strokePath(path, screen_pen(QColor(0, 0, 0, 170), 3.5 * ratio))
    painter.strokePath(path, screen_pen(colour, 1.5 * ratio))
