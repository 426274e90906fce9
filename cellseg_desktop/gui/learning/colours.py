"""Matched, missed and extra cells, in three colours that colour-blind readers can tell apart."""

import numpy as np
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QBoxLayout, QLabel

from cellseg_desktop.geometry import Box
from cellseg_desktop.gui.view.paths import path_of_outlines, screen_pen
from cellseg_desktop.gui.widgets import label, row, swatch
from cellseg_desktop.training.agreement import Agreement

COLOURS = {"Matched": "#00d5b0", "Missed": "#ffd400", "Extra": "#ff2d2d"}
_MOST_OUTLINES = 2000  # past this, dots keep panning smooth


class AgreementDrawing:
    def __init__(self, agreement: Agreement) -> None:
        self._parts = [(outlines, outlines.centres()) for outlines in agreement]

    def paint(self, painter: QPainter, seen: Box) -> None:
        """In the outlines' own pixels."""
        shown = [seen.padded(64).holds(centres) for _, centres in self._parts]
        as_dots, ratio = sum(mask.sum() for mask in shown) > _MOST_OUTLINES, painter.device().devicePixelRatioF()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, not as_dots)
        for (outlines, centres), mask, colour in zip(self._parts, shown, COLOURS.values(), strict=True):
            if as_dots:
                painter.setPen(screen_pen(colour, 4 * ratio))
                painter.drawPointsNp(*np.ascontiguousarray(centres[mask].T, np.float64))
            elif mask.any():
                path, fill = path_of_outlines(outlines.take(mask)), QColor(colour)
                fill.setAlpha(45)
                painter.fillPath(path, fill)
                painter.strokePath(path, screen_pen(colour, 2 * ratio))


def legend() -> tuple[QBoxLayout, list[QLabel]]:
    """The row, and its texts."""
    layout, texts = row(spacing=4), []
    for name, colour in COLOURS.items():
        dot = label()
        dot.setPixmap(swatch(colour).pixmap(16, 16))
        texts.append(label(name))
        layout.addWidget(dot)
        layout.addWidget(texts[-1])
        layout.addSpacing(10)
    return layout, texts
