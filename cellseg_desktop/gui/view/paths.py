"""Outlines and shapes as Qt paths, and the pens that draw them."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen
from shapely.geometry.base import BaseGeometry

from cellseg_desktop.geometry import Outlines


def path_of_outlines(outlines: Outlines) -> QPainterPath:
    starts, ends = outlines.first_point[:-1], outlines.first_point[1:]
    closed = np.insert(outlines.points, ends, outlines.points[starts], axis=0).astype(np.float64)
    joined = np.ones(len(closed), np.int32)
    joined[ends + np.arange(len(ends))] = 0
    path = pg.arrayToQPath(closed[:, 0], closed[:, 1], connect=joined, finiteCheck=False)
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
