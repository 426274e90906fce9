"""How an image is drawn: as a card among the pictures, and at the start of its row in the table."""

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QImage, QPainter, QPen
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from cellseg_desktop.gui.study.model import Index, Status, StudyModel
from cellseg_desktop.gui.study.thumbnails import Thumbnails
from cellseg_desktop.gui.theme import colour, icon

_WIDTH, _PICTURE_HEIGHT, _GAP, _PADDING = 218, 132, 6, 10
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_GROUNDS = {"accent": "accent_soft", "warning": "warning_soft", "text": "hover"}


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: StudyModel, thumbnails: Thumbnails) -> None:
        super().__init__(model)
        self._model, self._thumbnails = model, thumbnails


class Card(_Delegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(_WIDTH, _PICTURE_HEIGHT + 3 * _line_height(option) + 2 * (_GAP + _PADDING) + _GAP)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, selected = self._model.entry(index), bool(option.state & QStyle.StateFlag.State_Selected)
        card, status = option.rect.adjusted(_GAP, _GAP, -_GAP, -_GAP), self._model.status_of(entry)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour("accent"), 2) if selected else QPen(colour("line"), 1))
        painter.setBrush(colour("panel"))
        painter.drawRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        picture = card.adjusted(_PADDING, _PADDING, -_PADDING, 0)
        picture.setHeight(_PICTURE_HEIGHT)
        painter.fillRect(picture, colour("window"))
        _draw_picture(painter, picture, self._thumbnails.get(entry.path), bool(entry.problem))
        if status.share is not None:
            done = picture.adjusted(0, picture.height() - 4, -round((1 - status.share) * picture.width()), 0)
            painter.fillRect(done, colour("accent"))
        name, details, last = (
            QRect(
                picture.x(),
                picture.bottom() + _GAP + line * _line_height(option),
                picture.width(),
                _line_height(option),
            )
            for line in range(3)
        )
        bold = QFont(option.font)
        bold.setWeight(QFont.Weight.DemiBold)
        _draw_text(painter, name, index.data(), bold, "text")
        case = "  ·  ".join(filter(None, map(entry.text_of, ("case_id", "specimen", "group"))))
        _draw_text(painter, details, case, option.font, "muted")
        last.translate(0, 3)
        last.setLeft(_draw_status(painter, last, status, option.font).right() + _GAP)
        _draw_text(painter, last, self._model.cells_text(entry), option.font, "text", _RIGHT)
        painter.restore()


class NameCell(_Delegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, cell = self._model.entry(index), _begin_cell(painter, option)
        picture = QRect(cell.x(), cell.y() + 3, 44, cell.height() - 6)
        _draw_picture(painter, picture, self._thumbnails.get(entry.path), bool(entry.problem))
        _draw_text(painter, cell.adjusted(picture.width() + _PADDING, 0, 0, 0), index.data(), option.font, "text")
        painter.restore()


class StateCell(_Delegate):
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        _draw_status(
            painter, _begin_cell(painter, option), self._model.status_of(self._model.entry(index)), option.font
        )
        painter.restore()


def _line_height(option: QStyleOptionViewItem) -> int:
    return option.fontMetrics.height() + 4


def _begin_cell(painter: QPainter, option: QStyleOptionViewItem) -> QRect:
    painter.save()
    painter.setClipRect(option.rect)
    if option.state & QStyle.StateFlag.State_Selected:
        painter.fillRect(option.rect, colour("accent_soft"))
    return option.rect.adjusted(_GAP, 0, -_GAP, 0)


def _draw_picture(painter: QPainter, place: QRect, image: QImage, unreadable: bool) -> None:
    size = QSize(28, 28) if image.isNull() else image.size().scaled(place.size(), Qt.AspectRatioMode.KeepAspectRatio)
    target = QStyle.alignedRect(Qt.LayoutDirection.LeftToRight, Qt.AlignmentFlag.AlignCenter, size, place)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(target, image)
    if unreadable and image.isNull():
        icon("mdi6.image-broken-variant", "faint").paint(painter, target)


def _draw_text(
    painter: QPainter, place: QRect, text: str, font: QFont, ink: str, side: Qt.AlignmentFlag = _LEFT
) -> None:
    painter.setFont(font)
    painter.setPen(colour(ink))
    fitting = QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideMiddle, place.width())
    painter.drawText(place, side | Qt.AlignmentFlag.AlignVCenter, fitting)


def _draw_status(painter: QPainter, place: QRect, status: Status, font: QFont) -> QRect:
    """Returns the room that it took. Only what is still to do goes without a coloured ground."""
    metrics, ground = QFontMetrics(font), _GROUNDS.get(status.ink) if status.text else None
    pill = QRect(place.x(), 0, metrics.horizontalAdvance(status.text) + (14 if ground else 2), metrics.height() + 4)
    pill.moveTop(place.y() + (place.height() - pill.height()) // 2)
    if ground:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour(ground))
        painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)
    _draw_text(painter, pill, status.text, font, status.ink, Qt.AlignmentFlag.AlignHCenter)
    return pill
