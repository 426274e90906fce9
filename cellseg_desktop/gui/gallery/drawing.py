"""How the gallery's tiles and headings look."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QImage, QPainter, QPen

from cellseg_desktop.analysis.wording import number_of
from cellseg_desktop.gui.gallery.placing import CAPTION, MARGIN
from cellseg_desktop.gui.gallery.sheet import Group, Sheet
from cellseg_desktop.gui.theme import colour
from cellseg_desktop.review import State

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def summary_of(sheet: Sheet, group: Group) -> str:
    cells, pending = number_of(len(group), "cell"), int(sheet.pending[group.places].sum())
    if group.cell_class is None:
        return f"{cells}, left out of the differential"
    state = f"{pending:,} to confirm" if pending else "all confirmed"
    return f"{cells}  ·  {state}{'' if group.counted else '  ·  not in the denominator'}"


def caption_of(sheet: Sheet, place: int) -> tuple[str, str]:
    """The text under a tile, and the name of its colour."""
    cell = sheet.cells.records[place]
    if sheet.group_of(place).cell_class is None:
        own = sheet.review_of(place).contents.classes.get(int(cell["class_ids"]))
        return own.name if own else "", "muted"
    if not sheet.pending[place]:
        return "✓ corrected" if cell["state"] == State.CORRECTED else "✓ confirmed", "accent"
    return (
        (f"unsure · {cell['confidence']:.0%}", "warning") if cell["unsure"] else (f"{cell['confidence']:.0%}", "muted")
    )


def draw_heading(painter: QPainter, area: QRect, sheet: Sheet, group: Group, is_target: bool) -> None:
    painter.fillRect(area, colour("accent_soft" if is_target else "window"))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(group.cell_class.colour) if group.cell_class else colour("faint"))
    painter.drawEllipse(QRectF(MARGIN, area.center().y() - 5, 12, 12))
    plain, text = painter.font(), area.adjusted(MARGIN + 20, 0, -MARGIN, 0)
    bold = QFont(plain)
    bold.setWeight(QFont.Weight.DemiBold)
    painter.setFont(bold)
    painter.setPen(colour("text"))
    painter.drawText(text, _LEFT, group.name)
    text.setLeft(text.left() + painter.fontMetrics().horizontalAdvance(group.name) + 12)
    painter.setFont(plain)
    painter.setPen(colour("muted"))
    painter.drawText(text, _LEFT, summary_of(sheet, group))


def draw_tile(
    painter: QPainter, area: QRect, image: QImage | None, caption: tuple[str, str], selected: bool, current: bool
) -> None:
    text, ink = caption
    square = area.adjusted(0, 0, 0, -CAPTION)
    if selected or current:
        painter.setPen(QPen(colour("accent"), 2) if current else Qt.PenStyle.NoPen)
        painter.setBrush(colour("accent") if selected else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(area.adjusted(-3, -3, 3, 2), 5, 5)
    else:
        painter.fillRect(area, colour("warning_soft" if ink == "warning" else "panel"))
    if image is None:
        painter.fillRect(square, colour("line"))
    else:
        painter.drawImage(square, image)
    painter.setPen(colour("on_accent" if selected else ink))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width() - 4)
    painter.drawText(area.adjusted(0, square.height(), 0, 0), Qt.AlignmentFlag.AlignCenter, shown)
